// Keys that arrive encrypted, by PKCS#11's CKM_RSA_AES_KEY_WRAP: an AES-256 key under RSA-OAEP with
// SHA-256, and then the private key under that AES key by RFC 5649.
//
// The RSA key is not stored. Its private half travels in a token, sealed with the master key, so
// any replica can take the import. Each is for one name: otherwise whoever finds the message in a
// log could import the key under a name of their own.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "keys/sealer.h"

namespace ecsm::server {

struct WrappingKey {
  std::string public_key_pem;
  std::string token;
  int64_t expires;  // Seconds since 1970.
};

struct WrappedKey {
  std::string_view token;
  std::string_view ciphertext;
  int curve = 0;  // If set, the one that the sender expects.
};

// Takes some tenths of a second.
absl::StatusOr<WrappingKey> MakeWrappingKey(const MasterKey& master_key, std::string_view name,
                                            absl::Time now);

// Errors name a field of `wrapped_key`.
absl::StatusOr<SecretString> Unwrap(const Sealer& sealer, std::string_view name, WrappedKey wrapped,
                                    absl::Time now);

}  // namespace ecsm::server
