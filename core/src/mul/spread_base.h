// A spread table whose lanes are summed as packed points.
#pragma once

#include <array>

#include "curve/jacobian.h"
#include "curve/packed.h"
#include "mul/spread_table.h"

namespace ecsm::inline ECSM_TARGET {

template <typename C>
class SpreadBase {
  using Packed = PackedGroup<C>;
  using Point = typename Packed::Complete;
  using F = Lazy<typename Packed::Rep>;
  using Eight = JacobianGroup<C, F>;
  using Scalar = ScalarIn<Packed>;

 public:
  explicit SpreadBase(Point p)
      : table_([&](const std::array<int, 8>& widths) { return NextPowers(p, widths); }) {}

  ECSM_NOINLINE Point Mul(const Scalar& k) const {
    const typename Eight::Complete sums = table_.Parts(k);
    std::array<Point, 8> points;
    Unroll<8>([&](auto lane) ECSM_INLINE_LAMBDA {
      for (size_t i = 0; i < sums.x.limbs.size(); ++i) {
        const Vector512 xy = __builtin_shufflevector(sums.x.limbs[i], sums.y.limbs[i], int{lane},
                                                     8 + lane, 0, 0, 0, 0, 0, 0);
        points[lane].limbs[i] =
            __builtin_shufflevector(xy, sums.z.limbs[i], 0, 1, 8 + lane, 0, 0, 0, 0, 0);
      }
    });
    // A tree, so that the processor can overlap the additions.
    for (int half = 4; half > 0; half /= 2) {
      for (int i = 0; i < half; ++i) Packed::Add(points[i], points[half + i]);
    }
    return points[0];
  }

  // A scan is no slower than eight lanes' own loads.
  Point MulVartime(const Scalar& k) const { return Mul(k); }

 private:
  static typename Eight::Affine NextPowers(Point& p, const std::array<int, 8>& widths) {
    typename Eight::Complete powers;
    for (int lane = 0; lane < 8; ++lane) {
      for (size_t i = 0; i < p.limbs.size(); ++i) {
        powers.x.limbs[i][lane] = p.limbs[i][0];
        powers.y.limbs[i][lane] = p.limbs[i][1];
        powers.z.limbs[i][lane] = p.limbs[i][2];
      }
      Packed::Double(p, widths[lane]);
    }
    for (F* loose : {&powers.x, &powers.y, &powers.z}) {
      loose->limbs = Packed::Rep::Tighten(loose->limbs);
    }
    const F inverse = Invert(powers.z);
    return {powers.x * inverse, powers.y * inverse};
  }

  SpreadTable<Eight> table_;
};

template <typename C>
struct FixedBaseFor<PackedGroup<C>> {
  using Type = SpreadBase<C>;
};

}  // namespace ecsm::inline ECSM_TARGET
