// One identity's claim on the workers. The scheduler knows callers by this alone.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace ecsm::server {

// What the scheduler knows of a share. Work is charged after it has ended, when its share may be
// gone, so the scheduler holds on to this part.
struct TimeAccount {
  std::atomic<int> weight{1};
  std::atomic<int64_t> worker_nanos{0};
  // Time that was spent outside a turn while others waited. It counts against the next turn.
  std::atomic<int64_t> owed_nanos{0};
  // The time of its turns over its weight, on the backlog's virtual clock and under its lock.
  double served = 0;
};

// It may be destroyed once none of its work is pending, even by the last Done or Run.
struct Share {
  Share() = default;
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;

  const std::shared_ptr<TimeAccount> account = std::make_shared<TimeAccount>();
  std::atomic<int>& weight = account->weight;  // Under contention, worker time goes by these.
  std::atomic<int64_t>& worker_nanos = account->worker_nanos;  // All that its work has had.
};

}  // namespace ecsm::server
