// The bound on calls that need no credential: health and reflection.
#pragma once

#include <cstddef>

#include "absl/container/flat_hash_map.h"
#include "support/lock.h"

namespace ecsm::server {

// Safe to share between threads.
class OpenCalls {
 public:
  // A connection always gets this many, so no crowd can shut out a probe or a client's one watch.
  static constexpr size_t kGranted = 2;
  static constexpr size_t kMostForAConnection = 256;
  static constexpr size_t kMostBeyondGranted = 2048;

  // If true, Remove must follow.
  [[nodiscard]] bool Add(const void* connection) {
    const Lock lock(mu_);
    size_t& held = by_connection_[connection];
    if (held >= kGranted) {
      if (held == kMostForAConnection || beyond_granted_ == kMostBeyondGranted) return false;
      ++beyond_granted_;
    }
    ++held;
    return true;
  }

  void Remove(const void* connection) {
    const Lock lock(mu_);
    const size_t held = --by_connection_[connection];
    if (held >= kGranted) --beyond_granted_;
    if (held == 0) by_connection_.erase(connection);
  }

 private:
  absl::Mutex mu_;
  absl::flat_hash_map<const void*, size_t> by_connection_ ABSL_GUARDED_BY(mu_);
  size_t beyond_granted_ ABSL_GUARDED_BY(mu_) = 0;
};

}  // namespace ecsm::server
