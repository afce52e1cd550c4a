// The policy file: which credentials stand for which identities. docs/security.md has the format.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "absl/status/statusor.h"
#include "access/identity.h"

namespace ecsm::server {

using SharedIdentity = std::shared_ptr<const Identity>;

class AccessPolicy {
 public:
  // Strict: an unknown or repeated field is an error. A message gives the line and repeats nothing
  // of the file, where a token may have been pasted by mistake.
  static absl::StatusOr<AccessPolicy> Parse(std::string_view yaml);

  // Both fail with UNAUTHENTICATED.
  absl::StatusOr<SharedIdentity> ForTokenHash(const std::string& hash) const;
  // `names` are those of a certificate that TLS has verified.
  absl::StatusOr<SharedIdentity> ForCertificate(std::span<const std::string> names) const;

  size_t identities() const { return identities_; }
  bool uses_certificates() const { return !by_certificate_name_.empty(); }

 private:
  class Parser;
  using Index = std::unordered_map<std::string, SharedIdentity>;

  size_t identities_ = 0;
  Index by_token_hash_;
  Index by_certificate_name_;
};

}  // namespace ecsm::server
