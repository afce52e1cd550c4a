#include "access/rate_limiter.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "support/refusal.h"

namespace ecsm::server {

void RateLimiter::Set(RateLimit limit) {
  if (limit == RateLimit{per_second_, burst_}) return;
  // Take reads the rate and then the burst, and must never see a rate without a burst.
  if (limit.burst > 0) burst_ = limit.burst;
  per_second_ = limit.per_second;
  paid_at_ = 0;
}

absl::Status RateLimiter::Take(int64_t operations, std::chrono::steady_clock::time_point now) {
  const double per_second = per_second_;
  const int64_t burst = burst_;
  if (per_second == 0) return absl::OkStatus();
  if (operations > burst) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "a batch of ", operations, " operations is larger than this identity's burst of ", burst,
        " (rate_limit in the policy); send smaller batches"));
  }

  const int64_t interval = std::llround(1e9 / per_second);
  const int64_t time = std::chrono::nanoseconds(now.time_since_epoch()).count();
  int64_t paid_at = paid_at_;
  while (true) {
    const int64_t next = std::max(paid_at, time) + operations * interval;
    if (const std::chrono::nanoseconds early(next - time - burst * interval); early.count() > 0) {
      const auto wait = std::chrono::ceil<std::chrono::milliseconds>(early);
      return WithRetryAfter(
          absl::ResourceExhaustedError(absl::StrCat(
              "this identity is over its ", per_second, " operations a second, with a burst of ",
              burst, " (rate_limit in the policy); retry in ", wait.count(), " ms")),
          wait);
    }
    if (paid_at_.compare_exchange_weak(paid_at, next)) return absl::OkStatus();
  }
}

}  // namespace ecsm::server
