// JSON Web Keys: RFC 7517, RFC 7518 section 6.2, and RFC 8037.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "ecsm/keys.h"
#include "key_formats/key_material.h"

namespace ecsm::server {

// Also takes a JWK Set that holds just one key.
absl::StatusOr<KeyMaterial> ReadJwk(KeyHalf half, std::string_view json);

// JOSE has names for only some of the curves. The functions below need one of those.
bool HasJwk(Curve curve);

// RFC 7638, with SHA-256.
std::string Thumbprint(const PublicKey& key);

enum class JwkUse : uint8_t { kSignature, kKeyAgreement };

// With the thumbprint as `kid`, with `use`, and for signatures with `alg`.
std::string WriteJwk(const PublicKey& key, JwkUse use);

// A JWK Set of signing keys.
std::string WriteJwks(std::span<const PublicKey* const> keys);

}  // namespace ecsm::server
