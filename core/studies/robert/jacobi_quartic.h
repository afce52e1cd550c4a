// The group of y^2 = x^4 + 2Ax^2 + 1, where O = (0, 1) and -(x, y) = (-x, y), by the formulas of
// Hisil, Wong, Carter and Dawson (2009).
#pragma once

#include "ct/mask.h"
#include "curve/coordinates.h"

namespace ecsm::inline ECSM_TARGET {

template <typename C, typename Field>
struct JacobiQuarticGroup {
  using Constants = C;
  using F = Field;
  using Affine = AffinePoint<F>;
  // (X/Z, Y/Z^2), with U = X^2 and V = Z^2.
  struct Fast {
    F x, y, z, u, v;
  };

  // Add is right for any two points of the subgroup, in which only O has x = 0.
  static constexpr bool kUnifiedAddition = true;

  static Affine Import(const F& x, const F& y) { return {x, y}; }
  static Fast Lift(const Affine& p) { return {p.x, p.y, F::One(), Square(p.x), F::One()}; }
  static Affine ToAffine(const Fast& p, const F& z_inverse) {
    return {p.x * z_inverse, p.y * Square(z_inverse)};
  }

  template <typename Point>
  static void NegateIf(Mask mask, Point& p) {
    p.x = Select(mask, F(-p.x), p.x);
  }

  // 3M + 4S each.
  static ECSM_NOINLINE void Double(Fast& q, int count) {
    for (int i = 0; i < count; ++i) {
      const F sum = q.u + q.v;
      const F t = Square(q.y * sum);
      q.x = q.y * TwiceXz(q);
      q.z = sum * (q.v - q.u);
      Finish(q, t + t);
    }
  }

  // 7M + 4S.
  static ECSM_NOINLINE void Add(Fast& q, const Affine& p) {
    const F u = Square(p.x);
    FinishSum(q, p.x + p.x, p.y, q.u * u, q.v, u + F::One());
  }

  // 8M + 4S.
  static ECSM_NOINLINE void Add(Fast& q, const Fast& p) {
    FinishSum(q, TwiceXz(p), p.y, q.u * p.u, q.v * p.v, p.u + p.v);
  }

 private:
  static constexpr F kALessOne = F::Constant(C::kA - C::Int::Of(1));

  static ECSM_INLINE F TwiceXz(const Fast& p) { return Square(p.x + p.z) - p.u - p.v; }

  // In: the new X and Z, and Y + X^2 + Z^2.
  static ECSM_INLINE void Finish(Fast& q, const F& y_and_squares) {
    q.u = Square(q.x);
    q.v = Square(q.z);
    q.y = y_and_squares - q.u - q.v;
  }

  // In: the addend's 2XZ and Y, then U1 U2, V1 V2 and the addend's U + V.
  static ECSM_NOINLINE void FinishSum(Fast& q, const F& r2, const F& y2, const F& uu, const F& vv,
                                      const F& sum2) {
    const F r1 = TwiceXz(q);
    const F u = uu + uu;
    const F v = vv + vv;
    const F c = r1 * r2;
    const F d = q.y * y2;
    const F e = (q.u + q.v) * sum2 + d;
    q.x = (r1 + q.y) * (r2 + y2) - c - d;
    q.z = v - u;
    Finish(q, (u + v + c) * (e + e + kALessOne * c));
  }
};

}  // namespace ecsm::inline ECSM_TARGET
