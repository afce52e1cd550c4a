// A running estimate that a few preempted samples cannot move.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

namespace ecsm::server {

// The median of the last nine samples. It starts as if they had all been `initial`, so it takes
// five that disagree to change it.
template <typename T>
class RecentMedian {
 public:
  explicit RecentMedian(T initial = {}) : median_(initial) { samples_.fill(initial); }

  void Add(T sample) {
    samples_[oldest_] = sample;
    oldest_ = (oldest_ + 1) % kSamples;
    auto sorted = samples_;
    std::ranges::nth_element(sorted, sorted.begin() + kSamples / 2);
    median_ = sorted[kSamples / 2];
  }

  T value() const { return median_; }

 private:
  static constexpr size_t kSamples = 9;

  std::array<T, kSamples> samples_;
  size_t oldest_ = 0;
  T median_;
};

}  // namespace ecsm::server
