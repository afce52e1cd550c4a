// One identity's claim on the workers. The scheduler knows callers by this alone.
#pragma once

#include <atomic>
#include <cstdint>

namespace ecsm::server {

// It must outlive the work that names it.
struct Share {
  std::atomic<int> weight{1};            // Under contention, worker time goes by these.
  std::atomic<int64_t> worker_nanos{0};  // All that its work has had.
};

}  // namespace ecsm::server
