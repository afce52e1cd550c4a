// A key as a codec found it, before the core has validated it.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "ecsm/curve.h"
#include "support/text.h"

namespace ecsm::server {

enum class KeyHalf : uint8_t { kPrivate, kPublic };

struct KeyMaterial {
  Curve curve{};        // NOLINT(bugprone-invalid-enum-default-initialization): zero is "not set"
  SecretString scalar;  // Empty in a public key.
  // One in a public key. A private key may carry its public half, even twice, or not at all.
  std::vector<std::string> points;
};

// Every codec refuses in the same words.

inline absl::Status RsaKeyError() {
  return absl::InvalidArgumentError("is an RSA key; only elliptic-curve keys are supported");
}

inline absl::Status OtherAlgorithmError() {
  return absl::InvalidArgumentError("is not an elliptic-curve key on a supported curve");
}

inline absl::Status EncryptedKeyError() {
  return absl::InvalidArgumentError("is encrypted; decrypt it first, as with `openssl pkey`");
}

inline absl::Status WrongHalfError(KeyHalf wanted) {
  return absl::InvalidArgumentError(
      wanted == KeyHalf::kPrivate
          ? "is a public key or a certificate, but a private key is needed"
          : "is a private key, but a public key is needed; send only the public half");
}

}  // namespace ecsm::server
