// Bounded spinning, then sleep.
#include "scheduler/worker.h"

#include <thread>

namespace ecsm::server {

Worker::Worker(Nanos spin, bool polls) : spin_(spin), polls_(polls) { sem_init(&alarm_, 0, 0); }

Worker::~Worker() { sem_destroy(&alarm_); }

void Worker::Rouse(bool for_team) {
  expecting_ = for_team;
  roused_ = true;
  Wake();
}

void Worker::Wake() {
  // Sleep announces itself before its last look, so either it sees the request or we see it.
  if (!asleep_ || !asleep_.exchange(false)) return;
  woken_at_ = Clock::now();
  sem_post(&alarm_);
}

void Worker::Rest() {
  for (bool expecting = expecting_.exchange(false); !roused_.exchange(false); expecting = false) {
    const Clock::time_point until = Clock::now() + spin_;
    // Yielding lets the thread that we wait for run, should it share our core.
    while (!Wanted() && (polls_ || ((expecting || lent_) && Clock::now() < until))) {
      std::this_thread::yield();
    }
    if (!Wanted()) Sleep();
    RunOffer();
  }
}

void Worker::Sleep() {
  asleep_ = true;
  if (Wanted() && asleep_.exchange(false)) return;
  while (sem_wait(&alarm_) != 0) continue;  // Interrupted by a signal.
  wake_time_.Add(Clock::now() - woken_at_);
}

}  // namespace ecsm::server
