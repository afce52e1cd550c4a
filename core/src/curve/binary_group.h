// The subgroup of odd order of y^2 + xy = x^3 + ax^2 + b over a binary field.
//
// Affine and Fast are lambda coordinates (Oliveira, Lopez, Aranha and Rodriguez-Henriquez, 2014):
// their member y holds lambda = x + y/x, times Z in the Fast form. Complete is Pornin's
// (X, S, Z, T) of 2022, with c^4 = b and T = XZ.
#pragma once

#include "curve/coordinates.h"
#include "curve/odd_multiples.h"

namespace ecsm::inline ECSM_TARGET {

template <typename C, typename Field>
struct BinaryGroup {
  using Constants = C;
  using F = Field;
  using Mask = typename F::Lanes::Mask;
  using Affine = AffinePoint<F>;
  using Fast = ProjectivePoint<F, BinaryGroup>;
  struct alignas(kPointAlignment<F>) Complete {
    F x, s, z, t;
  };

  static constexpr bool kBIsOne = C::kB.BitLengthVartime() == 1;

  // x is never 0 in the subgroup. The first form needs no inversion.
  static Fast ImportFast(const F& x, const F& y) {
    const F xx = Square(x);
    return {xx, xx + y, x};
  }
  static Affine Import(const F& x, const F& y) { return {x, x + y * Invert(x)}; }

  static ECSM_INLINE Fast Lift(const Affine& p) { return {p.x, p.y, F::One()}; }
  static ECSM_INLINE const Fast& Lift(const Fast& p) { return p; }
  static Fast FastNeutral() { return {F::One(), F::One(), F::Zero()}; }
  static Complete Neutral() { return {F::Zero(), kC, F::One(), F::Zero()}; }

  static ECSM_NOINLINE Complete ToComplete(const Fast& p) {
    const F cx = TimesC(p.x);
    return {TimesC(p.z), cx * (C::kA == 1 ? p.y : p.y + p.z), p.x, cx * p.z};
  }
  static Complete ToComplete(const Affine& p) { return ToComplete(Lift(p)); }

  static Affine ToAffine(const Fast& p, const F& z_inverse) {
    return {p.x * z_inverse, p.y * z_inverse};
  }

  static ECSM_INLINE void NegateIf(Mask mask, Affine& p) { p.y = PlusIf(mask, p.y, F::One()); }
  static ECSM_INLINE void NegateIf(Mask mask, Fast& p) { p.y = PlusIf(mask, p.y, p.z); }
  static ECSM_INLINE void NegateIf(Mask mask, Complete& p) { p.s = PlusIf(mask, p.s, p.t); }

  // q = 2^count q: 4M + 4S each.
  static ECSM_NOINLINE void Double(Fast& q, int count) {
    for (int i = 0; i < count; ++i) {
      const F lz = q.y * q.z;
      const F xz = q.x * q.z;
      const F zz = Square(q.z);
      const F t = PlusA(Square(q.y) + lz, zz);
      q.x = Square(t);
      q.z = t * zz;
      q.y = Square(xz) + q.x + t * lz + q.z;
    }
  }

  // 8M + 2S.
  static ECSM_NOINLINE void Add(Fast& q, const Affine& p) {
    const F a = q.y + p.y * q.z;
    const F v = p.x * q.z;
    const F b = Square(q.x + v);
    FinishSum(q, a, b, q.x, v, a * b);
  }

  // 11M + 2S.
  static ECSM_NOINLINE void Add(Fast& q, const Fast& p) {
    const F a = q.y * p.z + p.y * q.z;
    const F u = q.x * p.z;
    const F v = p.x * q.z;
    const F b = Square(u + v);
    FinishSum(q, a, b, u, v, a * p.z * b);
  }

  // 10M + 2S, less 2M if b = 1 and another if a = 0.
  static ECSM_NOINLINE void Add(Complete& q, const Complete& p) {
    AddLeavingT(q, p);
    q.t = q.x * q.z;
  }

  // The same, but q's T is left as it was: 1M less.
  static ECSM_NOINLINE void AddLeavingT(Complete& q, const Complete& p) {
    F ss = q.s * p.s;
    F d = (q.s + q.t) * (p.s + p.t);
    const F f = Square(q.x * p.x);
    const F g = Square(q.z * p.z);
    q.x = d + ss;
    if constexpr (C::kA == 1) {
      const F e = q.t * p.t;
      ss = ss + e;
      d = d + e;
    }
    q.z = TimesC(f + g);
    q.s = TimesC(g * ss + f * d);
  }

  template <size_t kCapacity>
  static void OddMultiples(const Affine& p, std::array<Affine, kCapacity>& table,
                           size_t count = kCapacity) {
    OddMultiplesByAddition<BinaryGroup>(p, table, count);
  }

  static Mask IsOnCurve(const F& x, const F& y) {
    return IsZero(y * (y + x) + Square(x) * PlusA(x, F::One()) + kB);
  }

  static const F& Denominator(const Complete& p) { return p.t; }

  static ExportedPoint<F> Export(const Complete& p, const F& inverse) {
    const F x = TimesC(Square(p.z)) * inverse;
    const F y_over_x = PlusA(p.s * inverse + F::One(), F::One()) + x;
    const F y = x * y_over_x;
    return {x.ToWords(), y.ToWords(), y_over_x.ToWords()[0], IsOnCurve(x, y) & ~IsZero(p.t)};
  }

  static Mask HasX(const Complete& p, const F& x) {
    return IsZero(x * p.x + TimesC(p.z)) & ~IsZero(p.x);
  }

  static constexpr F kB = F::Constant(C::kB);
  static constexpr F kC = F::Constant(C::kFourthRootOfB);

  // sum + a term.
  static ECSM_INLINE F PlusA(const F& sum, const F& term) { return C::kA == 1 ? sum + term : sum; }

 private:
  static ECSM_INLINE F TimesC(const F& a) {
    if constexpr (kBIsOne) return a;
    return kC * a;
  }

  static ECSM_INLINE F PlusIf(Mask mask, const F& a, const F& b) {
    return a + Select(mask, b, F::Zero());
  }

  static ECSM_INLINE void FinishSum(Fast& q, const F& a, const F& b, const F& u, const F& v,
                                    const F& f) {
    const F av = a * v;
    q.x = (a * u) * av;
    q.y = Square(av + b) + f * (q.y + q.z);
    q.z = f * q.z;
  }
};

}  // namespace ecsm::inline ECSM_TARGET
