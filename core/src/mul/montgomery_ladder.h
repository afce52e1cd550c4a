// Multiplication by a clamped scalar on a Montgomery curve or its twist.
#pragma once

#include "ct/lanes.h"

namespace ecsm::inline ECSM_TARGET {

// RFC 7748, section 5. The sum of the two points does not depend on their order, so a step only
// chooses which of them to double, and leaves the double first.
template <typename G>
ECSM_NOINLINE typename G::Complete MulMontgomeryLadder(const typename G::F::Words& k,
                                                       const typename G::F& u) {
  using C = typename G::Constants;
  using F = typename G::F;
  using Lanes = typename F::Lanes;
  typename G::Complete sum = {u, F::One()};
  typename G::Complete doubled = {F::One(), F::Zero()};
  for (int i = C::kScalarBits - 1; i >= C::kCofactorBits; --i) {
    const auto pair = ExtractBits(k, i, 2);
    const auto changed = Lanes::Mask::FromLowBit(pair ^ (pair >> 1));
    const auto a = doubled.x + doubled.z;
    const auto b = doubled.x - doubled.z;
    const auto c = sum.x + sum.z;
    const auto d = sum.x - sum.z;
    const F da = d * a;
    const F cb = c * b;
    const F aa = Square(Select(changed, c, a));
    const F bb = Square(Select(changed, d, b));
    const F difference = Square(da - cb);
    sum.x = Square(da + cb);
    doubled = G::DoubledFromSquares(aa, bb);
    sum.z = u * difference;
  }
  typename G::Complete product =
      Select(Lanes::Mask::FromLowBit(k[0] >> C::kCofactorBits), sum, doubled);
  G::Double(product, C::kCofactorBits);
  return product;
}

}  // namespace ecsm::inline ECSM_TARGET
