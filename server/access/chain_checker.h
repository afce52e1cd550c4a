// Whether a client's certificate still holds. TLS checks it once, and a connection can outlast both
// the certificate and its authority.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "access/certificate_name.h"
#include "access/reloading.h"
#include "access/tls_identity.h"
#include "access/token.h"
#include "support/lock.h"

namespace ecsm::server {

struct ChainVerdict {
  absl::Status status;  // OK or UNAUTHENTICATED.
  std::vector<CertificateName> names;
  // It stands until then, and while the TLS files are of this generation.
  std::chrono::steady_clock::time_point until;
  uint64_t generation = 0;
};

// Safe to share between threads.
class ChainChecker {
 public:
  static constexpr size_t kMaxVerdicts = 16'384;

  // Make it before any listener: it turns off the resumption of TLS sessions in this process.
  explicit ChainChecker(const Reloading<TlsIdentity>& tls);

  // `pem` is the leaf and then whatever else the client sent, and `digest` its SHA-256. Recent
  // verdicts are remembered, so that most calls parse nothing.
  std::shared_ptr<const ChainVerdict> Check(std::string_view pem, const Digest& digest);

 private:
  using Store = std::shared_ptr<X509_STORE>;

  absl::Status Verify(std::string_view pem, ChainVerdict& verdict);
  Store Authorities(uint64_t generation);

  const Reloading<TlsIdentity>& tls_;

  absl::Mutex verdicts_mu_;
  absl::flat_hash_map<Digest, std::shared_ptr<const ChainVerdict>> verdicts_
      ABSL_GUARDED_BY(verdicts_mu_);

  absl::Mutex authorities_mu_;
  Store authorities_ ABSL_GUARDED_BY(authorities_mu_);
  uint64_t authorities_generation_ ABSL_GUARDED_BY(authorities_mu_) = 0;
};

}  // namespace ecsm::server
