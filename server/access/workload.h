// What is kept of an issuer's token once it has been verified.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/time/time.h"
#include "access/identity.h"
#include "access/token.h"

namespace ecsm::server {

// To hash a kilobyte for each call would show. So a token is known again by the hash of its tail,
// which is one block of SHA-256, and by its head, which is compared. The tail of an issuer's token
// is over 300 bits of its signature and is never kept, so the head is of no use to a thief.
inline std::string_view TokenHead(std::string_view token) {
  constexpr size_t kTailBytes = 55;
  return token.substr(0, token.size() - std::min(token.size(), kTailBytes));
}
inline std::string_view TokenTail(std::string_view token) {
  return token.substr(TokenHead(token).size());
}

struct Workload {
  std::string head;  // Holds all of its claims.
  std::string subject;
  absl::Time expires;
  Digest signer{};  // The key's fingerprint.

  // As found under these generations of the policy and of the issuers' keys.
  SharedIdentity identity;
  uint64_t policy_generation = 0;
  uint64_t keys_generation = 0;
};

using SharedWorkload = std::shared_ptr<const Workload>;

}  // namespace ecsm::server
