// A limit on operations a second, with a burst: the virtual scheduling algorithm of ITU-T I.371.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "absl/status/status.h"

namespace ecsm::server {

struct RateLimit {
  // These keep the time of a whole burst, in nanoseconds, within 63 bits.
  static constexpr double kMinPerSecond = 0.001;
  static constexpr double kMaxPerSecond = 1e7;
  static constexpr int64_t kMaxBurst = 1'000'000;

  double per_second = 0;  // 0 is no limit.
  int64_t burst = 0;

  friend bool operator==(const RateLimit&, const RateLimit&) = default;
};

// Safe to share between threads.
class RateLimiter {
 public:
  // A limit that differs from the last starts with its whole burst. For one thread at a time.
  void Set(RateLimit limit);
  bool is_set() const { return per_second_.load(std::memory_order_relaxed) > 0; }
  bool HasWholeBurst(std::chrono::steady_clock::time_point now) const {
    return std::chrono::nanoseconds(paid_at_.load()) <= now.time_since_epoch();
  }

  // RESOURCE_EXHAUSTED takes nothing. It says when to retry, unless the operations are more than
  // the burst and so will never pass together.
  absl::Status Take(int64_t operations, std::chrono::steady_clock::time_point now);

 private:
  std::atomic<double> per_second_{0};
  std::atomic<int64_t> burst_{0};
  // When, in nanoseconds, the rate will have made up for all that was taken.
  alignas(64) std::atomic<int64_t> paid_at_{0};
};

}  // namespace ecsm::server
