// A Montgomery curve and its twist together, by the coordinate u = X/Z alone (Montgomery, 1987).
// The letters are those of RFC 7748, section 5.
#pragma once

#include "ct/mask.h"
#include "curve/coordinates.h"

namespace ecsm::inline ECSM_TARGET {

template <typename C, typename Field>
struct MontgomeryLine {
  using Constants = C;
  using F = Field;
  using Affine = F;
  struct alignas(kPointAlignment<F>) Complete {
    F x, z;
  };

  // 2 (X : Z), given A = X + Z and B = X - Z.
  static ECSM_INLINE Complete Doubled(const auto& a, const auto& b) {
    const F aa = Square(a);
    const F bb = Square(b);
    const auto e = aa - bb;
    return {aa * bb, e * PlusSmallMultiple(aa, C::kA24, e)};
  }

  static ECSM_NOINLINE void Double(Complete& p, int count) {
    for (int i = 0; i < count; ++i) p = Doubled(p.x + p.z, p.x - p.z);
  }

  static const F& Denominator(const Complete& p) { return p.z; }

  // Every u is on the curve or its twist, so only the result 0 can be told to be wrong.
  static ExportedPoint<F> Export(const Complete& p, const F& inverse) {
    ExportedPoint<F> point{};
    point.x = (p.x * inverse).ToWords();
    point.on_curve = ~IsZero(p.x) & ~IsZero(p.z);
    return point;
  }
};

}  // namespace ecsm::inline ECSM_TARGET
