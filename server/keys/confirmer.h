// Holds back the answer to a committed change until every other server has confirmed it.
//
// A change that leaves a version pending has two rounds. Once all servers know the version, a
// second commit lets it sign and carries out its promotion, and they confirm that too.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <string>
#include <thread>

#include "keys/key_store.h"
#include "support/lock.h"

namespace ecsm::server {

class Confirmer {
 public:
  // The only error is UNKNOWN, which says that the change is committed, and what is outstanding.
  using Done = std::function<void(absl::StatusOr<Committed>)>;

  // `forget` drops a name from this process's own cache. The destructor answers all that wait.
  Confirmer(KeyStore& keys, std::function<void(const std::string&)> forget);
  ~Confirmer();

  // Never blocks. `done` is called once, on any thread, within a few seconds.
  void Await(Committed change, Done done);

  uint64_t unconfirmed() const { return unconfirmed_; }

 private:
  struct Waiter {
    Committed change;
    Done done;
    absl::Time since;
    int64_t revision;  // That is awaited.
    bool needs_second_round;
  };

  void Work();
  // False if it has to wait on.
  bool Advance(Waiter& waiter, const absl::StatusOr<std::vector<Lease>>& leases);
  absl::Status StartSecondRound(Waiter& waiter);
  void GiveUp(const Waiter& waiter, const std::string& cause);

  KeyStore& keys_;
  const std::function<void(const std::string&)> forget_;
  std::atomic<uint64_t> unconfirmed_ = 0;

  absl::Mutex mu_;
  absl::CondVar arrived_;
  std::list<Waiter> arrivals_ ABSL_GUARDED_BY(mu_);  // At most a few seconds' worth of commits.
  bool stopping_ ABSL_GUARDED_BY(mu_) = false;
  std::thread thread_;
};

}  // namespace ecsm::server
