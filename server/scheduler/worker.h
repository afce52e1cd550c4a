// How one worker thread sleeps, wakes and helps. The scheduler decides when.
#pragma once

#include <semaphore.h>

#include <atomic>

#include "ecsm/team.h"
#include "scheduler/job.h"
#include "scheduler/recent_median.h"

namespace ecsm::server {

class Worker final : public Helper {
 public:
  static constexpr Nanos kUsualWakeTime = std::chrono::microseconds(50);

  // It spins for `spin` at most when it expects an offer. One that `polls` never sleeps.
  Worker(Nanos spin, bool polls);
  ~Worker() override;

  // Asks the worker to look for work. If it finds none, `for_team` tells it to expect an offer.
  void Rouse(bool for_team);
  void Wake() override;

  // While it is lent, the worker stays awake between shares.
  void set_lent(bool lent) { lent_ = lent; }
  bool lent() const { return lent_; }
  bool polls() const { return polls_; }

  // The rest is for the worker's own thread.

  // Computes the shares that it is offered, until it is roused.
  void Rest();
  // Forgets an offer that it was told to expect.
  void BeginWork() { expecting_ = false; }
  // How long waking it has taken lately.
  Nanos wake_time() const { return wake_time_.value(); }

 private:
  bool Wanted() const { return roused_ || HasOffer(); }
  void Sleep();

  const Nanos spin_;
  const bool polls_;
  std::atomic<bool> roused_{false};
  std::atomic<bool> expecting_{false};
  std::atomic<bool> lent_{false};
  std::atomic<bool> asleep_{false};  // Whoever clears it, other than the worker, posts once.
  sem_t alarm_{};                    // The standard semaphore yields before it sleeps.
  Clock::time_point woken_at_;       // Handed over with the post.
  RecentMedian<Nanos> wake_time_{kUsualWakeTime};
};

}  // namespace ecsm::server
