// Reads keys in the formats that other tools write.
#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "ecsm/engine.h"

namespace ecsm::server {

enum class KeyEncoding : uint8_t { kDer, kPem, kJwk };

inline constexpr size_t kMaxEncodedKeyBytes = 16 << 10;

// Both cost two scalar multiplications at most. An error is INVALID_ARGUMENT, reads on from the
// name of the field ("is an RSA key; ...") and repeats nothing of the input.

// PKCS#8, SEC 1 or a JWK. A public half that comes with it must be the right one.
absl::StatusOr<PrivateKey> DecodePrivateKey(const Engine& engine, KeyEncoding encoding,
                                            std::string_view encoded);
// A SubjectPublicKeyInfo, a certificate or a JWK. Nothing of a certificate but its key is checked.
absl::StatusOr<PublicKey> DecodePublicKey(const Engine& engine, KeyEncoding encoding,
                                          std::string_view encoded);

}  // namespace ecsm::server
