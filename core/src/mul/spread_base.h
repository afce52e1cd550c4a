// The fixed-base sum of one request, spread over eight lanes: each sums an eighth of the digits.
#pragma once

#include <array>

#include "curve/jacobian.h"
#include "curve/packed.h"
#include "mul/fixed_base.h"

namespace ecsm::inline ECSM_TARGET {

template <typename C>
class SpreadBase {
  using Packed = PackedGroup<C>;
  using Point = typename Packed::Complete;
  using F = Lazy<typename Packed::Rep>;
  using Eight = JacobianGroup<C, F>;
  using Lanes = IfmaLanes;
  using Scalar = ScalarIn<Packed>;
  static constexpr int kWidth = 5;
  static constexpr int kSteps = (Scalar::kBits + 8 * kWidth - 1) / (8 * kWidth);

  // In a lane, the sum so far is a smaller multiple than the next addend, by seven digits. The two
  // could meet only across the order, which would have to be that close to an odd top digit.
  static_assert(C::kOrder.Bits(Scalar::kBits - 2 * kWidth, 2 * kWidth) == (1 << 2 * kWidth) - 1);

 public:
  ECSM_NOINLINE explicit SpreadBase(Point p) {
    for (int step = 0; step < kSteps; ++step) {
      typename Eight::Complete powers;
      for (int lane = 0; lane < 8; ++lane) {
        for (size_t i = 0; i < p.limbs.size(); ++i) {
          powers.x.limbs[i][lane] = p.limbs[i][0];
          powers.y.limbs[i][lane] = p.limbs[i][1];
          powers.z.limbs[i][lane] = p.limbs[i][2];
        }
        Packed::Double(p, Width(8 * step + lane));
      }
      for (F* loose : {&powers.x, &powers.y, &powers.z}) {
        loose->limbs = Packed::Rep::Tighten(loose->limbs);
      }
      const F inverse = Invert(powers.z);
      Eight::OddMultiples({powers.x * inverse, powers.y * inverse}, steps_[step]);
    }
  }

  ECSM_NOINLINE Point Mul(const Scalar& k) const {
    typename Eight::Fast sum = Eight::Lift(Term(k, 0));
    for (int step = 1; step < kSteps; ++step) Eight::Add(sum, Term(k, step));
    const typename Eight::Complete sums = Eight::ToComplete(sum);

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
  // The digits share the bits evenly, so each has kWidth or one fewer.
  static constexpr int Position(int digit) { return digit * Scalar::kBits / (8 * kSteps); }
  static constexpr int Width(int digit) { return Position(digit + 1) - Position(digit); }

  ECSM_NOINLINE typename Eight::Affine Term(const Scalar& k, int step) const {
    std::array<Digit<OneLane>, 8> digits;
    for (int lane = 0; lane < 8; ++lane) {
      digits[lane] = k.At(Position(8 * step + lane), Width(8 * step + lane));
    }
    const auto negative = Lanes::Gather([&](int lane) { return digits[lane].negative.bits(); });
    return SignedLookup<Eight, typename Eight::Affine>(
        steps_[step], {Lanes::Gather([&](int lane) { return digits[lane].index; }),
                       Lanes::Mask::FromBits(negative)});
  }

  // Lane l of step s holds the odd multiples for digit 8s + l.
  std::array<std::array<typename Eight::Affine, 1 << (kWidth - 1)>, kSteps> steps_;
};

template <typename C>
struct FixedBaseFor<PackedGroup<C>> {
  using Type = SpreadBase<C>;
};

}  // namespace ecsm::inline ECSM_TARGET
