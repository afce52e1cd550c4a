// An issuer's public keys, from its JWK Set (RFC 7517).
#pragma once

#include <openssl/types.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "access/jwt.h"
#include "access/token.h"
#include "ecsm/engine.h"

namespace ecsm::server {

// Immutable, and safe to share between threads.
class KeySet {
 public:
  static constexpr size_t kMaxBytes = 256 << 10;
  static constexpr size_t kMaxKeys = 128;

  // A key of no use here spoils none of the others. An error is INVALID_ARGUMENT, and reads on from
  // the name of the document.
  static absl::StatusOr<KeySet> Parse(const Engine& engine, std::string_view json);

  // The fingerprint of the key that signed the token. NOT_FOUND if no key here could have, and
  // UNAUTHENTICATED if the key that it names did not.
  absl::StatusOr<Digest> SignerVartime(const Engine& engine, const Jwt& jwt) const;

  bool Has(const Digest& fingerprint) const;
  size_t usable_keys() const;

  friend bool operator==(const KeySet& a, const KeySet& b) { return a.keys_ == b.keys_; }

 private:
  struct Key {
    absl::Status Read(const Engine& engine, const nlohmann::json& jwk);
    bool SignedVartime(const Engine& engine, const Jwt& jwt) const;
    bool operator==(const Key& other) const {
      return id == other.id && algorithm == other.algorithm && fingerprint == other.fingerprint;
    }

    std::string id;
    absl::StatusOr<JwsAlgorithm> algorithm;  // Or why it is of no use.
    Digest fingerprint{};
    std::shared_ptr<EVP_PKEY> rsa;
    std::optional<PublicKey> point;
  };

  std::vector<Key> keys_;
};

// Where an issuer's keys are, by its discovery document (OpenID Connect Discovery 1.0, section 4).
// Errors are as those of KeySet::Parse.
absl::StatusOr<std::string> KeySetUrlIn(std::string_view document, std::string_view issuer);

}  // namespace ecsm::server
