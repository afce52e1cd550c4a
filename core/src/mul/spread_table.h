// The fixed-base sum of one request, spread over eight lanes: each sums an eighth of the digits.
#pragma once

#include <array>

#include "field/simd_ifma.h"
#include "mul/fixed_base.h"

namespace ecsm::inline ECSM_TARGET {

// Eight is the group in IFMA lanes.
template <typename Eight>
class SpreadTable {
  using C = typename Eight::Constants;
  using Lanes = IfmaLanes;
  using Scalar = OddScalar<C, OneLane>;
  static constexpr int kWidth = 5;
  static constexpr int kSteps = (Scalar::kBits + 8 * kWidth - 1) / (8 * kWidth);

  // In a lane, the sum so far is a smaller multiple than the next addend, by seven digits. The two
  // could meet only across the order, which would have to be that close to an odd top digit.
  static_assert(std::is_same_v<typename Eight::Fast, typename Eight::Complete> ||
                C::kOrder.Bits(Scalar::kBits - 2 * kWidth, 2 * kWidth) == (1 << 2 * kWidth) - 1);

 public:
  // next(widths) gives eight powers of the point, one to a lane. Each is the one before it, doubled
  // as often as that one's digit is wide.
  template <typename Next>
  ECSM_NOINLINE explicit SpreadTable(Next next) {
    for (int step = 0; step < kSteps; ++step) {
      std::array<int, 8> widths;
      for (int lane = 0; lane < 8; ++lane) widths[lane] = Width(8 * step + lane);
      Eight::OddMultiples(next(widths), steps_[step]);
    }
  }

  // The lanes add up to k times the point.
  ECSM_INLINE typename Eight::Complete Parts(const Scalar& k) const {
    typename Eight::Fast sum = Eight::Lift(Term(k, 0));
    for (int step = 1; step < kSteps; ++step) Eight::Add(sum, Term(k, step));
    return Eight::ToComplete(sum);
  }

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

}  // namespace ecsm::inline ECSM_TARGET
