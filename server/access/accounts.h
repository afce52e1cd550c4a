// Every identity's account, and the metrics that name the heavy ones.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "access/account.h"
#include "access/identity.h"
#include "prometheus/collectable.h"
#include "prometheus/metric_family.h"
#include "support/lock.h"

namespace ecsm::server {

// Safe to share between threads. An account is opened by an identity's first call and never
// closed, so work in flight can point to it whatever happens to the policy.
class Accounts final : public prometheus::Collectable {
 public:
  // Identities that the metrics name at one time. The rest are summed under kOthers.
  static constexpr size_t kMaxNamed = 100;
  static constexpr const char* kOthers = "(others)";
  // Further certificates that no policy names share one account.
  static constexpr size_t kMaxUnlisted = 10'000;

  // Takes up the identity's weight and rate limit, unless a later generation of the policy has
  // already set them.
  Account& Of(const Identity& identity, uint64_t generation);
  // For a name that a caller brought, and that therefore never becomes a label.
  Account& OfUnlisted(const std::string& name);
  Account& stranger() { return stranger_.account; }

  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  // An account's counters, or a part of them.
  struct Usage {
    static Usage Of(const Account& account);
    void Add(const Usage& other, int64_t times = 1);
    // Roughly the nanoseconds that it took of the server.
    double Load() const;

    int64_t operations = 0;
    int64_t worker_nanos = 0;
    std::array<int64_t, kLimitNames.size()> refusals{};
  };

  struct Entry {
    Account account;
    uint64_t generation = 0;         // Guarded by mu_.
    mutable Usage counted;           // What the metrics already hold. Guarded by collect_mu_.
    mutable double recent_load = 0;  // Fades with time. Guarded by collect_mu_.
  };
  using Listed = std::pair<const std::string, Entry>;

  void NameTheHeaviest(std::vector<const Listed*> listed) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(collect_mu_);

  Entry stranger_;

  mutable absl::Mutex collect_mu_ ABSL_ACQUIRED_BEFORE(mu_);
  // What each has used since it was named, and all other use. So no series ever falls.
  mutable absl::flat_hash_map<const Listed*, Usage> named_ ABSL_GUARDED_BY(collect_mu_);
  mutable Usage others_ ABSL_GUARDED_BY(collect_mu_);
  mutable std::chrono::steady_clock::time_point collected_at_ ABSL_GUARDED_BY(collect_mu_);

  mutable absl::Mutex mu_;
  absl::node_hash_map<std::string, Entry> listed_ ABSL_GUARDED_BY(mu_);
  absl::node_hash_map<std::string, Entry> unlisted_ ABSL_GUARDED_BY(mu_);
};

}  // namespace ecsm::server
