// Callers who show an issuer's token. A token is verified once, off the network threads, and then
// remembered. docs/workload-identity.md gives the rules.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "access/access_policy.h"
#include "access/check_queue.h"
#include "access/issuer_keys.h"
#include "access/reloading.h"
#include "access/workload.h"
#include "support/lock.h"

namespace ecsm::server {

// Safe to share between threads, and no method blocks.
class Workloads {
 public:
  // For the tokens that are remembered. One that has been dropped is only verified again.
  static constexpr size_t kMaxBytes = 16 << 20;

  // Both outlive this.
  Workloads(const Reloading<AccessPolicy>& policy, const IssuerDirectory& issuers)
      : policy_(policy), issuers_(issuers) {}

  // The token with this hash, if it has been verified and still holds under `policy`, which is of
  // that generation or newer. Otherwise null.
  SharedWorkload Recall(const Digest& hash, const AccessPolicy& policy, uint64_t generation);
  // The same for a token that need not be remembered any more. Fails with UNAUTHENTICATED.
  absl::StatusOr<SharedWorkload> Renew(const SharedWorkload& workload, const AccessPolicy& policy,
                                       uint64_t generation) const;

  // Verifies and remembers a token, which must stay valid until `done` is called: once, on any
  // thread, perhaps before this returns. If the issuer's keys do not verify it, it waits for them
  // to be fetched again, and gets UNAVAILABLE if its key is unknown and that fails.
  void Check(std::string_view token, std::string_view peer,
             std::function<void(const absl::Status&)> done);

  uint64_t keys_generation() const { return issuers_.generation(); }
  std::vector<prometheus::MetricFamily> Collect() const;

 private:
  class TokenCheck;

  void Remember(const Digest& hash, SharedWorkload workload);
  void Forget(const Digest& hash) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void ForgetIf(const std::function<bool(const Digest&, const Workload&)>& unwanted)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  const Reloading<AccessPolicy>& policy_;
  const IssuerDirectory& issuers_;
  std::atomic<uint64_t> accepted_ = 0;
  std::atomic<uint64_t> refused_ = 0;
  std::atomic<uint64_t> undecided_ = 0;

  mutable absl::Mutex mu_;
  absl::flat_hash_map<Digest, SharedWorkload> remembered_ ABSL_GUARDED_BY(mu_);
  size_t bytes_ ABSL_GUARDED_BY(mu_) = 0;
  absl::Time last_sweep_ ABSL_GUARDED_BY(mu_);

  CheckQueue queue_;
};

}  // namespace ecsm::server
