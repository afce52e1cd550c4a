// The policy file: which credentials stand for which identities. docs/security.md has the format.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "access/certificate_name.h"
#include "access/identity.h"
#include "access/issuer.h"
#include "access/token.h"

namespace ecsm::server {

class AccessPolicy {
 public:
  // Strict: an unknown or repeated field is an error. A message gives the line and repeats nothing
  // of the file, where a token may have been pasted by mistake.
  static absl::StatusOr<AccessPolicy> Parse(std::string_view yaml);

  // Both fail with UNAUTHENTICATED.
  absl::StatusOr<SharedIdentity> ForToken(const Digest& hash) const;
  // `names` are those of a certificate that TLS has verified.
  absl::StatusOr<SharedIdentity> ForCertificate(std::span<const CertificateName> names) const;

  // Of a token that ForToken knows, which itself reads no clock. Infinite if it has none.
  absl::Time ExpiryOf(const Digest& hash) const;

  std::span<const Issuer> issuers() const { return issuers_; }
  // Null if there is none.
  const Issuer* FindIssuer(std::string_view url) const;

  size_t identities() const { return identities_; }
  bool uses_certificates() const { return !by_certificate_name_.empty(); }

 private:
  class Parser;

  size_t identities_ = 0;
  absl::flat_hash_map<Digest, SharedIdentity> by_token_hash_;
  absl::flat_hash_map<Digest, absl::Time> token_expiries_;
  std::vector<Issuer> issuers_;
  absl::flat_hash_map<CertificateName, SharedIdentity> by_certificate_name_;
};

}  // namespace ecsm::server
