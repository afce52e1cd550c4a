// How one worker thread sleeps, wakes and helps. The scheduler decides when.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "ecsm/team.h"
#include "scheduler/job.h"

namespace ecsm::server {

class Worker final : public Helper {
 public:
  // Asks the worker to look for work; Wake must follow. False if it has been asked already.
  bool Rouse() { return !roused_.exchange(true); }
  void Wake() override;

  // While it is lent, the worker stays awake between shares.
  void set_lent(bool lent) { lent_ = lent; }
  bool lent() const { return lent_; }
  bool roused() const { return roused_; }
  // Whether an offer would be seen without a further wake-up.
  bool awake() const { return roused_ || !asleep_; }

  // For the worker's own thread: computes the shares it is offered until it is roused. It spins,
  // for `spin` at most, only when it is `expecting` an offer or is lent.
  void Rest(Nanos spin, bool expecting);
  void ClearRouse() { roused_ = false; }
  // How long the last waking took, once. Zero if there was none.
  Nanos TakeWakeTime() { return std::exchange(wake_time_, Nanos(0)); }

 private:
  bool Wanted() const { return roused_ || HasOffer(); }
  void Sleep();

  std::atomic<bool> roused_{false};
  std::atomic<bool> lent_{false};
  std::atomic<bool> asleep_{false};
  std::mutex mu_;
  std::condition_variable wanted_;
  Clock::time_point woken_at_;  // Guarded by mu_.
  Nanos wake_time_{0};
};

}  // namespace ecsm::server
