// Producer and consumer (Robert, 2014), in a pattern that the scalar has no say in. The producer
// walks through the powers of two times a public point and never sees the scalar. The consumer
// adds each to the bucket of its digit.
//
// A Walk has a type Point, kWidth, kSteps, DigitAt(k, step), and Each(p, visit), which calls
// visit(step, point) for every step in order.
#pragma once

#include <algorithm>

#include "mul/buckets.h"
#include "mul/shares.h"
#include "mul/window.h"
#include "team/handover.h"

namespace ecsm::inline ECSM_TARGET {

// The digits from bit kLow up, the lowest with p itself.
template <typename G, int kLow = 0>
struct DoublingWalk {
  using Point = typename G::Fast;
  // The widest whose buckets are summed quickly, and the narrowest that a consumer keeps up with.
  static constexpr int kWidth = 3;
  static constexpr int kSteps = (ScalarIn<G>::kBits - kLow + kWidth - 1) / kWidth;

  static Digit<OneLane> DigitAt(const ScalarIn<G>& k, int step) {
    const int position = kLow + step * kWidth;
    return k.At(position, std::min(kWidth, ScalarIn<G>::kBits - position));
  }

  template <typename Start, typename Visit>
  static void Each(const Start& p, const Visit& visit) {
    Point power = G::Lift(p);
    for (int step = 0; step < kSteps; ++step) {
      if (step > 0) G::Double(power, kWidth);
      visit(step, power);
    }
  }
};

template <typename G, typename Walk>
class Pipeline {
 public:
  template <typename Start>
  void Produce(const Start& p) {
    Walk::Each(p, [&](int step, const auto& point) { points_.Put(step, Walk::kSteps, point); });
  }

  typename G::Complete Consume(const ScalarIn<G>& k, const Team& team) {
    constexpr int kLast = Walk::kSteps - 1;
    Buckets<G, Walk::kWidth> buckets;
    for (int step = 0; step < kLast; ++step) {
      buckets.Add(Walk::DigitAt(k, step), points_.Get(step, team));
    }
    return buckets.Finish(Walk::DigitAt(k, kLast), [&] { return points_.Get(kLast, team); });
  }

 private:
  Handover<typename Walk::Point, Walk::kSteps> points_;
};

// Both roles on one thread.
template <typename G, typename Walk>
typename G::Complete MulWalk(const ScalarIn<G>& k, const typename G::Affine& p) {
  Buckets<G, Walk::kWidth> buckets;
  typename G::Complete total;
  Walk::Each(p, [&](int step, const auto& point) {
    if (step + 1 < Walk::kSteps) {
      buckets.Add(Walk::DigitAt(k, step), point);
    } else {
      total = buckets.Finish(Walk::DigitAt(k, step), [&] { return point; });
    }
  });
  return total;
}

// On two threads. The caller's wiping stops short of the hand-over buffer's far end, so the buffer
// gets a frame apart from the scalar's.
template <typename G, typename Walk, typename Start>
ECSM_NOINLINE typename G::Complete MulPipeline(const ScalarIn<G>& k, const Start& p, Team& team) {
  Pipeline<G, Walk> pipeline;
  return SumShares<G>(team, 0b10, [&](int i, typename G::Complete& part) {
    if (i == 0) return pipeline.Produce(p);
    part = pipeline.Consume(k, team);
  });
}

}  // namespace ecsm::inline ECSM_TARGET
