// Bounded spinning, then sleep.
#include "scheduler/worker.h"

#include <thread>

namespace ecsm::server {

void Worker::Wake() {
  // Sleep announces itself before its last look, so either it sees the request or we see it.
  if (!asleep_) return;
  {
    const std::lock_guard lock(mu_);
    if (woken_at_ == Clock::time_point()) woken_at_ = Clock::now();
  }
  wanted_.notify_one();
}

void Worker::Rest(Nanos spin, bool expecting) {
  while (!roused_) {
    if (expecting || lent_) {
      const Clock::time_point until = Clock::now() + spin;
      // Yielding lets the thread that we wait for run, should it share our core.
      while (!Wanted() && (expecting || lent_) && Clock::now() < until) std::this_thread::yield();
    }
    expecting = false;
    if (!Wanted()) Sleep();
    RunOffer();
  }
}

void Worker::Sleep() {
  std::unique_lock lock(mu_);
  woken_at_ = {};
  asleep_ = true;
  while (!Wanted()) {
    woken_at_ = {};
    wanted_.wait(lock);
  }
  asleep_ = false;
  if (woken_at_ != Clock::time_point()) wake_time_ = Clock::now() - woken_at_;
}

}  // namespace ecsm::server
