// Sums digit * point over a sequence of points, by collecting each point in its digit's bucket.
#pragma once

#include <array>

#include "ct/scan.h"
#include "curve/coordinates.h"
#include "mul/odd_scalar.h"

namespace ecsm::inline ECSM_TARGET {

// The points are distinct powers of two times one point. A bucket is then a signed sum of them, too
// small to wrap around the order before the last one: never O, and never the addend or its
// opposite.
template <typename G, int kWidth>
class Buckets {
  using Fast = typename G::Fast;
  using Complete = typename G::Complete;
  static constexpr int kCount = 1 << (kWidth - 1);

 public:
  Buckets() { buckets_.fill(G::FastNeutral()); }

  template <typename Point>
  ECSM_NOINLINE void Add(const Digit<OneLane>& digit, Point p) {
    G::NegateIf(digit.negative, p);
    Fast sum = Lookup<Fast>(buckets_, digit.index);
    if constexpr (kAlwaysComplete<G>) {
      G::Add(sum, p);
    } else {
      const Mask empty = IsZero(sum.z);
      G::Add(sum, p);
      sum = Select(empty, Fast(G::Lift(p)), sum);
    }
    Overwrite<Fast>(buckets_, digit.index, sum);
  }

  // Adds the last point, which get_point() returns, and sums (2j + 1) times bucket j.
  template <typename GetPoint>
  ECSM_NOINLINE Complete Finish(const Digit<OneLane>& digit, const GetPoint& get_point) const {
    std::array<Complete, kCount> complete;
    for (int j = 0; j < kCount; ++j) complete[j] = G::ToComplete(buckets_[j]);
    Complete last = Lookup<Complete>(complete, digit.index);
    Complete addend = G::ToComplete(get_point());
    G::NegateIf(digit.negative, addend);
    G::Add(last, addend);
    Overwrite<Complete>(complete, digit.index, last);

    Complete running = complete[kCount - 1];
    Complete total = running;
    for (int j = kCount - 2; j > 0; --j) {
      G::Add(running, complete[j]);
      G::Add(total, running);
    }
    G::Add(running, complete[0]);
    G::Add(running, total);
    G::Add(total, running);
    return total;
  }

 private:
  std::array<Fast, kCount> buckets_;
};

}  // namespace ecsm::inline ECSM_TARGET
