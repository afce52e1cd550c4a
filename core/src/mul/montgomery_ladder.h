// Multiplication by a clamped scalar on a Montgomery curve or its twist.
#pragma once

#include "ct/lanes.h"

namespace ecsm::inline ECSM_TARGET {

// From the two points after the scalar's last free bit. The bits below that are zero.
template <typename G>
ECSM_INLINE typename G::Complete LadderResult(const typename G::F::Words& k,
                                              const typename G::Complete& sum,
                                              const typename G::Complete& doubled) {
  constexpr int kZeros = G::Constants::kCofactorBits;
  typename G::Complete product =
      Select(G::F::Lanes::Mask::FromLowBit(k[0] >> kZeros), sum, doubled);
  G::Double(product, kZeros);
  return product;
}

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
    // In the order that measured fastest for one request: each result has time to settle.
    const F aa = Square(Select(changed, c, a));
    const F bb = Square(Select(changed, d, b));
    const F da = d * a;
    const auto e = aa - bb;
    const F cb = c * b;
    const auto scaled = aa + MulSmall(e, C::kA24);
    const auto minus = da - cb;
    const auto plus = da + cb;
    doubled.x = aa * bb;
    const F difference = Square(minus);
    doubled.z = e * scaled;
    sum.z = u * difference;
    sum.x = Square(plus);
  }
  return LadderResult<G>(k, sum, doubled);
}

}  // namespace ecsm::inline ECSM_TARGET
