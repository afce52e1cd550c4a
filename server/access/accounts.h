// Every identity's account, and the metrics that name the heavy ones.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "access/account.h"
#include "access/identity.h"
#include "prometheus/collectable.h"
#include "prometheus/metric_family.h"
#include "support/lock.h"

namespace ecsm::server {

// Safe to share between threads. An account is opened by an identity's first call. As new ones are
// opened, those are closed that nobody holds and that a new one could stand in for, so names may
// come and go for ever. An account that has room in the server counts as held.
class Accounts final : public prometheus::Collectable {
 public:
  // Identities that the metrics name at one time. The rest are summed under kOthers.
  static constexpr size_t kMaxNamed = 100;
  static constexpr const char* kOthers = "(others)";
  // At least this many accounts are opened between two looks for unused ones.
  static constexpr size_t kOpenedBetweenSweeps = 1024;

  // Takes up the identity's weight and rate limit, unless a later generation of the policy has
  // already set them.
  std::shared_ptr<Account> Of(const Identity& identity, uint64_t generation);
  // For a name that a caller brought, and that therefore never becomes a label.
  std::shared_ptr<Account> OfUnlisted(const Identity& identity);
  Account& stranger() { return stranger_.account; }
  size_t open() const;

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
    // What the metrics do not hold yet.
    Usage Uncounted() const;
    void CountIn(Usage& series) const;

    Account account;
    std::string name;
    uint64_t generation = 0;         // Guarded by mu_.
    std::atomic<bool> idle = false;  // A sweep found it unused, and nobody has asked for it since.
    mutable Usage counted;           // Guarded by collect_mu_.
    mutable double recent_load = 0;  // Fades with time. Guarded by collect_mu_.
  };

  struct Ledger {
    absl::flat_hash_map<std::string, std::shared_ptr<Entry>> entries;
    size_t sweep_at = kOpenedBetweenSweeps;
  };

  std::shared_ptr<Account> Open(Ledger& ledger, const Identity& identity, uint64_t generation);
  void Sweep(Ledger& ledger, uint64_t generation);
  void NameTheHeaviest(std::vector<const Entry*> listed) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(collect_mu_);

  Entry stranger_;

  // No account is closed while this is held.
  mutable absl::Mutex collect_mu_ ABSL_ACQUIRED_BEFORE(mu_);
  // What each has used since it was named, and all other use. So no series ever falls.
  mutable absl::flat_hash_map<const Entry*, Usage> named_ ABSL_GUARDED_BY(collect_mu_);
  mutable Usage others_ ABSL_GUARDED_BY(collect_mu_);
  mutable std::chrono::steady_clock::time_point collected_at_ ABSL_GUARDED_BY(collect_mu_);

  mutable absl::Mutex mu_;
  Ledger listed_;    // Guarded by mu_.
  Ledger unlisted_;  // Guarded by mu_.
};

}  // namespace ecsm::server
