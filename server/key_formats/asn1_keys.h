// Keys in DER and PEM, through OpenSSL's codecs. No password is ever asked for.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "ecsm/keys.h"
#include "key_formats/key_material.h"

namespace ecsm::server {

absl::StatusOr<KeyMaterial> ReadDerKey(KeyHalf half, std::string_view der);

// Passes over blocks of other kinds. Of a certificate chain, takes the first certificate.
absl::StatusOr<KeyMaterial> ReadPemKey(KeyHalf half, std::string_view pem);

// A SubjectPublicKeyInfo that names the curve.
std::string WritePem(const PublicKey& key);

}  // namespace ecsm::server
