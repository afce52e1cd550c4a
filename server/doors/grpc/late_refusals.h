// Slows a storm of retries. Refusing a call takes the network thread as long as accepting one, so a
// caller who repeats each refused call at once would keep that thread from everybody else. It
// cannot repeat a call until it has the refusal.
#pragma once

#include <atomic>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "doors/grpc/rpc.h"
#include "support/lock.h"

namespace ecsm::server {

// For the calls of one network thread.
class LateRefusals {
 public:
  // On the network thread, for each call whose caller is known.
  void Saw(const Account& account, Clock::time_point now);

  // On any thread. If this returns true, Release will finish the call with the status. A caller who
  // is alone, or is seldom refused, is never kept waiting.
  bool Hold(Rpc& rpc, const Account& account, const absl::Status& status) ABSL_LOCKS_EXCLUDED(mu_);

  // On the network thread, at each tick.
  void Release(Clock::time_point now) ABSL_LOCKS_EXCLUDED(mu_);

 private:
  struct Held {
    Rpc* rpc;
    absl::Status status;
    Clock::time_point due;
  };

  const Account* last_account_ = nullptr;             // Only ever compared.
  std::atomic<Clock::time_point> last_company_ = {};  // When a call followed another identity's.

  absl::Mutex mu_;
  std::vector<Held> held_ ABSL_GUARDED_BY(mu_);
  absl::flat_hash_map<const Account*, int> refusals_ ABSL_GUARDED_BY(mu_);  // In this period.
  Clock::time_point period_end_ ABSL_GUARDED_BY(mu_);
};

}  // namespace ecsm::server
