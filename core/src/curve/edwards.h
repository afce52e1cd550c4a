// A twisted Edwards curve -x^2 + y^2 = 1 + d x^2 y^2, in the extended coordinates of Hisil, Wong,
// Carter and Dawson (2008). Since d is not a square, every formula holds for every point of the
// whole curve, and the fast form is the complete one.
#pragma once

#include <array>

#include "ct/mask.h"
#include "curve/coordinates.h"
#include "curve/odd_multiples.h"

namespace ecsm::inline ECSM_TARGET {

template <typename C, typename Field>
struct EdwardsGroup {
  using Constants = C;
  using F = Field;
  using Mask = typename F::Lanes::Mask;

  // (y + x) / 2, (y - x) / 2 and d x y: what an addition wants of its addend.
  struct alignas(kPointAlignment<F>) Affine {
    F plus, minus, dxy;
  };
  // (X/Z, Y/Z), with T = XY/Z.
  struct alignas(kPointAlignment<F>) Complete {
    F x, y, z, t;
  };
  using Fast = Complete;
  using Running = Complete;

  static constexpr F kD = F::Constant(C::kD);

  // a b by a call, where the time saved by inlining is not worth the code.
  static ECSM_NOINLINE F Mul(const F& a, const F& b) { return a * b; }

  static ECSM_NOINLINE Affine Import(const F& x, const F& y) {
    return {Half(F(y + x)), Half(F(y - x)), Mul(Mul(x, y), kD)};
  }
  static Affine ToAffine(const Complete& p, const F& z_inverse) {
    return Import(Mul(p.x, z_inverse), Mul(p.y, z_inverse));
  }

  static ECSM_NOINLINE Complete Lift(const Affine& p) {
    const F x = p.plus - p.minus;
    const F y = p.plus + p.minus;
    return {x, y, F::One(), Mul(x, y)};
  }
  static ECSM_INLINE const Complete& Lift(const Complete& p) { return p; }
  static ECSM_INLINE Running StartRunning(const Affine& p) { return Lift(p); }
  static ECSM_INLINE Running StartRunning(const Affine& first, const Affine& second) {
    Running sum = Lift(first);
    Add(sum, second);
    return sum;
  }
  static ECSM_INLINE Complete ToComplete(const auto& p) { return Lift(p); }
  static Complete Neutral() { return {F::Zero(), F::One(), F::One(), F::Zero()}; }

  static ECSM_INLINE void NegateIf(Mask mask, Affine& p) {
    const F plus = p.plus;
    p.plus = Select(mask, p.minus, plus);
    p.minus = Select(mask, plus, p.minus);
    p.dxy = Select(mask, F(-p.dxy), p.dxy);
  }
  static ECSM_INLINE void NegateIf(Mask mask, Complete& p) {
    p.x = Select(mask, F(-p.x), p.x);
    p.t = Select(mask, F(-p.t), p.t);
  }

  // q = 2^count q: 3M + 4S each, and 1M for the T of the last.
  static ECSM_NOINLINE void Double(Complete& q, int count) {
    for (int left = count; left > 0; --left) {
      const F xx = Square(q.x);
      const F yy = Square(q.y);
      const F zz = Square(q.z);
      const F ss = Square(q.x + q.y);
      const auto g = xx - yy;
      const auto h = xx + yy;
      const auto f = zz + zz + g;
      const auto e = h - ss;
      q.y = g * h;
      q.x = e * f;
      q.z = f * g;
      if (left == 1) q.t = e * h;
    }
  }

  // 7M.
  static ECSM_NOINLINE void Add(Complete& q, const Affine& p) {
    AddBeside(q, p, [] {});
  }

  // The same, with four calls of other_work() among the products.
  static ECSM_INLINE void AddBeside(Complete& q, const Affine& p, auto&& other_work) {
    other_work();
    const F c = q.t * p.dxy;
    const F a = (q.y - q.x) * p.minus;
    other_work();
    const F b = (q.y + q.x) * p.plus;
    const auto f = q.z - c;
    const auto g = q.z + c;
    const auto e = b - a;
    const auto h = b + a;
    other_work();
    q.z = f * g;
    q.x = e * f;
    other_work();
    q.y = g * h;
    q.t = e * h;
  }

  // 9M: the formula above is linear in the addend and q's Z together, so scale both by 2 Z.
  static ECSM_NOINLINE void Add(Complete& q, const Complete& p) {
    const Affine scaled = {p.y + p.x, p.y - p.x, Mul(p.t + p.t, kD)};
    q.z = Mul(q.z, p.z + p.z);
    Add(q, scaled);
  }

  template <size_t kCapacity>
  static void OddMultiples(const Affine& p, std::array<Affine, kCapacity>& table,
                           size_t count = kCapacity) {
    OddMultiplesByAddition<EdwardsGroup>(p, table, count);
  }

  static ECSM_NOINLINE Mask IsOnCurve(const Complete& p) {
    const F left = Mul(p.y - p.x, p.y + p.x);
    const F right = Mul(p.z, p.z) + Mul(Mul(p.t, p.t), kD);
    return IsZero(left - right) & IsZero(Mul(p.x, p.y) - Mul(p.z, p.t)) & ~IsZero(p.z);
  }

  static const F& Denominator(const Complete& p) { return p.z; }

  // The bit that an encoding keeps of the other coordinate is here the low bit of x.
  static ExportedPoint<F> Export(const Complete& p, const F& inverse) {
    const Complete scaled = {Mul(p.x, inverse), Mul(p.y, inverse), F::One(), Mul(p.t, inverse)};
    const typename F::Words x = scaled.x.ToWords();
    return {x, scaled.y.ToWords(), x[0], IsOnCurve(scaled)};
  }
};

}  // namespace ecsm::inline ECSM_TARGET
