// Montgomery's ladder on a binary curve, in the x-only form of Lopez and Dahab (1999).
#pragma once

#include "ct/lanes.h"
#include "curve/coordinates.h"

namespace ecsm::inline ECSM_TARGET {

// The low `bits` bits of k times the point (x, y), for k below the order.
template <typename G>
ECSM_NOINLINE typename G::Complete MulLadder(const typename G::F::Words& k, int bits,
                                             const typename G::F& x, const typename G::F& y) {
  using F = typename G::F;
  const F root_b = Square(G::kC);
  // (x1, z1) is the multiple so far and (x2, z2) the next one, or the reverse while `swapped`.
  F x1 = F::One();
  F z1 = F::Zero();
  F x2 = x;
  F z2 = F::One();
  typename F::Lanes::Word swapped{};
  for (int i = bits - 1; i >= 0; --i) {
    const auto bit = ExtractBits(k, i, 1);
    const auto swap = MaskIn<G>::FromLowBit(bit ^ swapped);
    swapped = bit;
    // The sum is symmetric, so only the doubling has to choose.
    const F u = x1 * z2;
    const F v = x2 * z1;
    const F xx = Square(Select(swap, x2, x1));
    const F zz = Square(Select(swap, z2, z1));
    z2 = Square(u + v);
    z1 = xx * zz;
    x2 = x * z2 + u * v;
    x1 = Square(xx + (G::kBIsOne ? zz : root_b * zz));
  }

  const auto swap = MaskIn<G>::FromLowBit(swapped);
  const F own_x = Select(swap, x2, x1);
  const F own_z = Select(swap, z2, z1);
  const F next_x = Select(swap, x1, x2);
  const F next_z = Select(swap, z1, z2);
  // The result's lambda is that of p, (x^2 + y) / x, plus a correction.
  const F u = own_x * next_z;
  const F uz = u * own_z;
  const F xu = x * u;
  const F lambda = (Square(x) + y) * uz + next_x * Square(x * own_z + own_x);
  // The next multiple is O only for k = order - 1.
  const typename G::Complete result =
      Select(IsZero(next_z), G::ToComplete(G::ImportFast(x, x + y)),
             G::ToComplete(typename G::Fast{xu * own_x, lambda, xu * own_z}));
  return Select(IsZero(own_z), G::Neutral(), result);
}

}  // namespace ecsm::inline ECSM_TARGET
