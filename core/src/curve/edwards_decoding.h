// Recovers a public point of edwards25519 from its encoding (RFC 8032, section 5.1.3).
#pragma once

#include <optional>

#include "curve/edwards.h"
#include "field/prime_sqrt.h"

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
    const F x = G::Mul(u, PowVartime(uv, F::Modulus::kValue >> 3));
    const F vxx = G::Mul(v, G::Mul(x, x));
    if (IsSetVartime(IsZero(vxx - u))) return x;
    if (IsSetVartime(IsZero(vxx + u))) return G::Mul(x, kRootOfMinusOne);
    return std::nullopt;
  }

  // The point that encodes to exactly these 256 bits, if there is one.
  static std::optional<typename G::Complete> DecodeVartime(typename F::Int encoding) {
    const uint64_t sign = encoding[3] >> 63;
    encoding[3] ^= sign << 63;
    if (!IsSetVartime(encoding.IsBelow(F::Modulus::kValue))) return std::nullopt;
    const F y = F::FromWords(encoding.words);
    std::optional<F> x = RecoverXVartime(y);
    if (!x || (sign == 1 && IsSetVartime(IsZero(*x)))) return std::nullopt;
    if (x->ToWords()[0] % 2 != sign) x = -*x;
    return typename G::Complete{*x, y, F::One(), G::Mul(*x, y)};
  }

  // Whether 8 (x, y) is the neutral point. No multiple of 8 is the other point with x = 0.
  static bool HasSmallOrderVartime(const F& x, const F& y) {
    typename G::Complete p = {x, y, F::One(), G::Mul(x, y)};
    G::Double(p, 3);
    return IsSetVartime(IsZero(p.x));
  }
};

}  // namespace ecsm::inline ECSM_TARGET
