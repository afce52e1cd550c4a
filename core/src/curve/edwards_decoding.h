// Recovers a public point of edwards25519 from its encoding (RFC 8032, section 5.1.3).
#pragma once

#include <optional>

#include "curve/edwards.h"

namespace ecsm::inline ECSM_TARGET {

template <typename G>
class EdwardsDecoding {
  using F = typename G::F;

 public:
  // Either x with x^2 = u / v, where u = y^2 - 1 and v = d y^2 + 1. As p = 5 mod 8, if there is one
  // then u (u v)^((p - 5) / 8) is one, or is one times a root of -1.
  static std::optional<F> RecoverXVartime(const F& y) {
    static constexpr F kRootOfMinusOne = F::Constant(G::Constants::kRootOfMinusOne);
    const F yy = G::Mul(y, y);
    const F u = yy - F::One();
    const F v = G::Mul(G::kD, yy) + F::One();
    const F uv = G::Mul(u, v);
    const F x = G::Mul(u, ShiftAndAdd(PowerOfOnes(uv, 250), 2, uv));
    const F vxx = G::Mul(v, G::Mul(x, x));
    if (IsSetVartime(IsZero(vxx - u))) return x;
    if (IsSetVartime(IsZero(vxx + u))) return G::Mul(x, kRootOfMinusOne);
    return std::nullopt;
  }

  // Whether 8 (x, y) is the neutral point. No multiple of 8 is the other point with x = 0.
  static bool HasSmallOrderVartime(const F& x, const F& y) {
    typename G::Complete p = {x, y, F::One(), G::Mul(x, y)};
    G::Double(p, 3);
    return IsSetVartime(IsZero(p.x));
  }

 private:
  // a^(2^count) b.
  static ECSM_NOINLINE F ShiftAndAdd(F a, int count, const F& b) {
    for (int i = 0; i < count; ++i) a = Square(a);
    return G::Mul(a, b);
  }

  // a^(2^ones - 1).
  static F PowerOfOnes(const F& a, int ones) {
    if (ones == 1) return a;
    const F half = PowerOfOnes(a, ones / 2);
    const F even = ShiftAndAdd(half, ones / 2, half);
    return ones % 2 == 0 ? even : ShiftAndAdd(even, 1, a);
  }
};

}  // namespace ecsm::inline ECSM_TARGET
