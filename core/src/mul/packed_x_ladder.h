// The x of a multiple of a public point, from its x alone, across IFMA lanes. It takes about as
// long as a multiplication with y, and saves the square root that y would cost.
#pragma once

#include "curve/packed.h"
#include "mul/half_length.h"

namespace ecsm::inline ECSM_TARGET {
namespace packed_x_ladder {

// Montgomery's ladder, with the formulas of Brier and Joye (2002) for a = -3. Given (x : z) and
// (u : v), whose difference has the abscissa r:
//   twice the first is  ((xx + 3zz)^2 - 8b xz zz  :  4 xz (xx - 3zz) + 4b zz^2),
//   and their sum is    (2 (xv + zu)(xu - 3zv) + 4b zv^2 - r (xv - zu)^2  :  (xv - zu)^2).
// They have no exception in a group of odd order. The third round multiplies by b, r and 1.
// clang-format off
ECSM_RECIPE(kSwap, 4, (x, z, u, v),     u, v, x, z);
ECSM_RECIPE(kLeft1, 4, (x, z, u, v),    x, z, x, x, z, x, z);
ECSM_RECIPE(kRight1, 4, (x, z, u, v),   x, z, z, u, v, v, u);
ECSM_RECIPE(kTerms, 7, (xx, zz, xz, xu, zv, xv, zu),
            xx + 3 * zz, zz, xz, xu - 3 * zv, zv, xv + zu, xv - zu, xx - 3 * zz);
ECSM_RECIPE(kLeft2, 8, (plus, zz, xz, n, zv, s, d, minus),    zz, zz, zv, d, plus, xz,    s, d);
ECSM_RECIPE(kRight2, 8, (plus, zz, xz, n, zv, s, d, minus),   xz, zz, zv, d, plus, minus, n, d);
ECSM_RECIPE(kJoin, 8, (t0, t1, t2, t3, t4, t5, t6, t7),
            t4 - 8 * t0, 4 * t1 + 4 * t5, 2 * t6 + 4 * t2 - t3, t7);
// clang-format on

}  // namespace packed_x_ladder

template <typename C>
struct XOfMultiple<PackedGroup<C>> {
  using F = typename PackedGroup<C>::F;
  static constexpr bool kQuick = true;
  static constexpr int kPercent = 55;

  // An x that is off the curve is on its twist, whose order is odd too. So no multiple of that
  // point shares its x with a point of the curve.
  static ECSM_NOINLINE Abscissa<F> MulVartime(const typename C::Int& k, const F& x) {
    using namespace packed_x_ladder;  // NOLINT(google-build-using-namespace)
    using Rep = typename PackedGroup<C>::Rep;
    using Limbs = typename Rep::Limbs;
    using Words = typename F::Words;
    const auto import = [](const std::array<Words, 8>& lanes) {
      return Rep::FromWords(IfmaLanes::GatherInteger<F::kWords>(
          [&](int lane) -> const Words& { return lanes[lane]; }));
    };
    const Words r = x.ToWords();
    const Words& b = C::kB.words;
    const Words one = {1};
    const Limbs scales = import({b, b, b, r, one, one, one, one});
    // The point that was doubled last comes first.
    Limbs pair = import({one, {}, r, one});
    for (int i = k.BitLengthVartime() - 1; i >= 0; --i) {
      if (k.Bits(i, 1) != k.Bits(i + 1, 1)) pair = Mix<kSwap>(pair);
      const Limbs terms =
          Rep::TightenInline(Mix<kTerms>(Rep::Ifma::Mul(Mix<kLeft1>(pair), Mix<kRight1>(pair))));
      const Limbs unscaled =
          Rep::TightenInline(Rep::Ifma::Mul(Mix<kLeft2>(terms), Mix<kRight2>(terms)));
      pair = Rep::TightenInline(Mix<kJoin>(Rep::Ifma::Mul(unscaled, scales)));
    }
    const auto lanes = Rep::ToWords(pair);
    const int first = k[0] % 2 == 0 ? 0 : 2;
    return {InLane<F>(lanes, first), InLane<F>(lanes, first + 1)};
  }
};

}  // namespace ecsm::inline ECSM_TARGET
