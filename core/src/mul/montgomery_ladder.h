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
  typename F::Words changes;  // Where a bit of k differs from the one above it.
  for (int i = 0; i < F::kWords; ++i) {
    changes[i] = k[i] ^ k[i] >> 1;
    if (i + 1 < F::kWords) changes[i] ^= k[i + 1] << 63;
  }
  for (unsigned i = C::kScalarBits - 1; i >= C::kCofactorBits; --i) {
    const auto changed = Lanes::Mask::FromLowBit(changes[i / 64] >> i % 64);
    // No value is const, since GCC would then keep a second copy of it in memory.
    auto a = doubled.x + doubled.z;
    auto b = doubled.x - doubled.z;
    auto c = sum.x + sum.z;
    auto d = sum.x - sum.z;
    // In the order that measured fastest for one request: each result has time to settle.
    F aa = Square(Select(changed, c, a));
    F bb = Square(Select(changed, d, b));
    F da = d * a;
    auto e = aa - bb;
    F cb = c * b;
    auto scaled = PlusSmallMultiple(aa, C::kA24, e);
    auto minus = da - cb;
    auto plus = da + cb;
    doubled.x = aa * bb;
    F difference = Square(minus);
    doubled.z = e * scaled;
    sum.z = u * difference;
    sum.x = Square(plus);
  }
  return LadderResult<G>(k, sum, doubled);
}

}  // namespace ecsm::inline ECSM_TARGET
