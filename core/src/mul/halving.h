// The methods that halve a point instead of doubling it (Knudsen, 1999; Robert, 2014), on the
// binary curves of cofactor 2. Only multiples P / 2^i of the public input are ever halved.
#pragma once

#include <algorithm>

#include "field/binary_roots.h"
#include "field/prime_field.h"
#include "mul/ladder.h"
#include "mul/pipeline.h"

namespace ecsm::inline ECSM_TARGET {

// Half of the point whose x is given, from a function that gives y + x g. Of its two halves, the
// trace picks the one in the subgroup.
template <typename G, typename YPlusXTimes>
ECSM_INLINE typename G::Affine HalfVartime(const typename G::F& x,
                                           const YPlusXTimes& y_plus_x_times) {
  using F = typename G::F;
  const F g = QuadraticSolver<F>::Get().SolveVartime(G::PlusA(x, F::One()));
  const F t = y_plus_x_times(g);
  const Mask other = Mask::FromLowBit(Trace(t));
  return {BinarySqrtVartime(t + Select(other, F::Zero(), x)),
          g + Select(other, F::One(), F::Zero())};
}

// p = p / 2^count.
template <typename G>
ECSM_NOINLINE void HalveVartime(typename G::Affine& p, int count) {
  for (int i = 0; i < count; ++i) {
    p = HalfVartime<G>(p.x,
                       [&](const auto& g) ECSM_INLINE_LAMBDA { return p.x * (p.x + p.y + g); });
  }
}

// Half of a point as SEC 1 writes it. Halving it first saves the inversion that its lambda needs.
template <typename G>
ECSM_NOINLINE typename G::Affine FirstHalfVartime(const typename G::F& x, const typename G::F& y) {
  return HalfVartime<G>(x, [&](const auto& g) ECSM_INLINE_LAMBDA { return y + x * g; });
}

// The digits of 2^kPivot k from position kTop down. A walk starts from half of the point p, and the
// digit at position i goes with p / 2^(kPivot - i).
template <typename G, int kDigitWidth, int kPivot, int kTop>
struct HalvingWalk {
  static_assert(kTop % kDigitWidth == 0 && kPivot > kTop);
  using Point = typename G::Affine;
  static constexpr int kWidth = kDigitWidth;
  static constexpr int kSteps = kTop / kWidth + 1;

  static ScalarIn<G> Recode(const typename G::Constants::Int& k) {
    using C = typename G::Constants;
    using Scalar = PrimeField<OrderOf<C>>;
    static constexpr auto kPower = Scalar::Constant(ShiftModulo(C::Int::Of(1), kPivot, C::kOrder));
    return ScalarIn<G>(kPower.MulAddPlain(k, {}));
  }

  static Digit<OneLane> DigitAt(const ScalarIn<G>& k, int step) {
    const int position = kTop - step * kWidth;
    return k.At(position, std::min(kWidth, ScalarIn<G>::kBits - position));
  }

  template <typename Visit>
  static void Each(Point p, const Visit& visit) {
    for (int step = 0; step < kSteps; ++step) {
      HalveVartime<G>(p, step == 0 ? kPivot - kTop - 1 : kWidth);
      visit(step, p);
    }
  }
};

// Every digit by halving.
template <typename G, int kWidth, int kTop = (ScalarIn<G>::kBits - 1) / kWidth * kWidth>
using WholeHalvingWalk = HalvingWalk<G, kWidth, kTop + 1, kTop>;

// About kPercent of the digits by halving. Those from kPivot up are left for doubling.
template <typename G, int kWidth, int kPercent>
struct LowHalvingWalk {
  static constexpr int kPivot =
      (ScalarIn<G>::kBits * kPercent / 100 + kWidth / 2) / kWidth * kWidth;
  using Walk = HalvingWalk<G, kWidth, kPivot, kPivot - kWidth>;
};

// One thread runs the ladder on the high digits, and one halves and adds the low ones.
template <typename G, int kWidth, int kPercent>
typename G::Complete MulDoubleHalve(const typename G::Constants::Int& scalar,
                                    const typename G::F& x, const typename G::F& y, Team& team) {
  using Low = LowHalvingWalk<G, kWidth, kPercent>;
  const ScalarIn<G> k = Low::Walk::Recode(scalar);
  return SumShares<G>(team, kEveryShare, [&](int i, typename G::Complete& part) {
    if (i == 0) {
      part = MulWalk<G, typename Low::Walk>(k, FirstHalfVartime<G>(x, y));
    } else {
      part = MulLadder<G>(k.TopMagnitude(Low::kPivot).words, k.kBits - Low::kPivot, x, y);
      G::NegateIf(k.IsTopNegative(), part);
    }
  });
}

// The same split with a producer and a consumer on each side.
template <typename G, int kPercent>
typename G::Complete MulFourThreads(const typename G::Constants::Int& scalar,
                                    const typename G::F& x, const typename G::F& y, Team& team) {
  using Low = LowHalvingWalk<G, 3, kPercent>;
  const ScalarIn<G> k = Low::Walk::Recode(scalar);
  // The buffers get a frame of their own, as in MulPipeline.
  return [&]() ECSM_NOINLINE {
    Pipeline<G, typename Low::Walk> halving;
    Pipeline<G, DoublingWalk<G, Low::kPivot>> doubling;
    return SumShares<G>(team, 0b1100, [&](int i, typename G::Complete& part) {
      if (i == 0) halving.Produce(FirstHalfVartime<G>(x, y));
      if (i == 1) doubling.Produce(G::ImportFast(x, y));
      if (i == 2) part = halving.Consume(k, team);
      if (i == 3) part = doubling.Consume(k, team);
    });
  }();
}

}  // namespace ecsm::inline ECSM_TARGET
