// A prime curve with Jacobian points (X/Z^2, Y/Z^3) as its fast form.
#pragma once

#include <array>
#include <span>

#include "curve/homogeneous.h"

namespace ecsm::inline ECSM_TARGET {

template <typename C, typename Field>
struct JacobianGroup : HomogeneousGroup<C, Field> {
  using Base = HomogeneousGroup<C, Field>;
  using F = Field;
  using Affine = typename Base::Affine;
  using Complete = typename Base::Complete;
  using Fast = ProjectivePoint<F, JacobianGroup>;
  using Base::Add;
  using Base::ToComplete;

  static ECSM_INLINE Fast Lift(const Affine& p) { return {p.x, p.y, F::One()}; }
  static ECSM_INLINE const Fast& Lift(const Fast& p) { return p; }
  static Fast FastNeutral() { return {F::One(), F::One(), F::Zero()}; }

  static ECSM_NOINLINE Complete ToComplete(const Fast& p) {
    return {p.x * p.z, p.y, Square(p.z) * p.z};
  }

  static ECSM_NOINLINE Affine ToAffine(const Fast& p, const F& z_inverse) {
    const F zz = Square(z_inverse);
    return {p.x * zz, p.y * (zz * z_inverse)};
  }

  // q = 2^count q. The usual formulas scaled by 1/2, which leaves few additions: 4M + 4S each.
  static ECSM_NOINLINE void Double(Fast& q, int count) {
    for (int i = 0; i < count; ++i) {
      // No product follows one that it depends on.
      const auto first = SquareForSum(C::kA == 0 ? q.x : q.z);
      const F yy = Square(q.y);
      const auto m = ThirdOfSlope(q.x, first);
      const auto t = MulForSum(q.x, yy);
      const Slope<decltype(m + Half(m))> slope = m + Half(m);
      q.z = q.y * q.z;
      const auto slope_squared = SquareForSum(slope);
      const auto yyyy = SquareToSubtract(yy);
      q.x = slope_squared - t - t;
      q.y = MulLess(slope, t - q.x, yyyy);
    }
  }

  // 8M + 3S.
  static ECSM_NOINLINE void Add(Fast& q, const Affine& p) {
    const F zz = Square(q.z);
    const F yz = p.y * q.z;
    const auto x = MulForSum(p.x, zz);
    const auto y = MulForSum(yz, zz);
    FinishSum(q, x - q.x, y - q.y);
  }

  // 12M + 4S.
  static ECSM_NOINLINE void Add(Fast& q, const Fast& p) {
    const F zz = Square(p.z);
    const F own_zz = Square(q.z);
    q.x = q.x * zz;
    q.y = q.y * (zz * p.z);
    const auto h = p.x * own_zz - q.x;
    const auto r = p.y * (own_zz * q.z) - q.y;
    q.z = q.z * p.z;
    FinishSum(q, h, r);
  }

  // (X/ZZ, Y/ZZZ), with ZZ^3 = ZZZ^2. A sum that is never doubled needs no Z itself.
  struct Running {
    F x, y, zz, zzz;
  };
  static Running StartRunning(const Affine& p) { return {p.x, p.y, F::One(), F::One()}; }
  // The sum of two points that are neither equal nor opposite: 4M + 2S.
  static ECSM_NOINLINE Running StartRunning(const Affine& first, const Affine& second) {
    Running sum = StartRunning(first);
    FinishSum(sum, second.x - first.x, second.y - first.y,
              [&](const auto& /*h*/, const F& hh, const F& hhh) ECSM_INLINE_LAMBDA {
                sum.zz = hh;
                sum.zzz = hhh;
              });
    return sum;
  }
  static ECSM_NOINLINE Complete ToComplete(const Running& p) {
    return {p.x * p.zzz, p.y * p.zz, p.zz * p.zzz};
  }

  // 8M + 2S, with the exceptions of the Fast form.
  static ECSM_NOINLINE void Add(Running& q, const Affine& p) {
    const auto x = MulForSum(p.x, q.zz);
    const auto y = MulForSum(p.y, q.zzz);
    FinishSum(q, x - q.x, y - q.y,
              [&](const auto& /*h*/, const F& hh, const F& hhh) ECSM_INLINE_LAMBDA {
                q.zz = q.zz * hh;
                q.zzz = q.zzz * hhh;
              });
  }

  // The same in one lane, with four calls of other_work() among the products.
  // No value is const, since GCC would then keep a second copy of it in memory.
  static ECSM_INLINE void AddBeside(Running& q, const Affine& p, auto&& other_work) {
    auto h = p.x * q.zz - q.x;
    auto r = p.y * q.zzz - q.y;
    other_work();
    F hh = Square(h);
    F rr = Square(r);
    other_work();
    F hhh = h * hh;
    F v = q.x * hh;
    other_work();
    q.zz = q.zz * hh;
    q.x = rr - hhh - v - v;
    F yhhh = q.y * hhh;
    other_work();
    F y = r * (v - q.x);
    q.zzz = q.zzz * hhh;
    q.y = y - yhhh;
  }

  // table[j] = (2j + 1) p, by Meloni's additions on a shared Z: 8M + 3S each, and one inversion.
  // With kKeepZ there is no inversion, and the entries are Jacobian points on the Z returned.
  template <bool kKeepZ = false, size_t kCapacity>
  static ECSM_NOINLINE auto OddMultiples(const Affine& p, std::array<Affine, kCapacity>& table,
                                         size_t count = kCapacity) {
    Fast step = Lift(p);
    Double(step, 1);
    table[0] = Rescale(p, step.z);
    std::array<F, kCapacity> growth;  // Entry j has the Z of entry j - 1 times growth[j].
    for (size_t j = 1; j < count; ++j) {
      const Affine& last = table[j - 1];
      growth[j] = last.x - step.x;
      const auto r = last.y - step.y;
      const F hh = Square(growth[j]);
      const F w = last.x * hh;
      step.x = step.x * hh;
      step.y = step.y * (w - step.x);
      step.z = step.z * growth[j];
      table[j].x = Square(r) - w - step.x;
      table[j].y = r * (step.x - table[j].x) - step.y;
    }
    F inverse = kKeepZ ? F::One() : Invert(step.z);
    for (size_t j = count - 1; j > 0; --j) {
      table[j] = Rescale(table[j], inverse);
      inverse = inverse * growth[j];
    }
    table[0] = kKeepZ ? Rescale(table[0], inverse) : p;
    if constexpr (kKeepZ) return step.z;
  }

 private:
  static Affine Rescale(const Affine& p, const F& factor) { return ToAffine(Lift(p), factor); }

  // A sum that several products use: carried once, in a field whose products would each carry it.
  template <typename Sum>
  using Operand = std::conditional_t<std::is_same_v<decltype(SquareForSum(F())), F>, Sum, F>;

  // The same for a doubling's slope, which is also too large to share a reduction.
  template <typename Sum>
  using Slope = std::conditional_t<std::is_same_v<decltype(SquareToSubtract(F())), F>, Sum, F>;

  // X^2 + a Z^4 / 3, given X^2 if a = 0 and Z^2 if not.
  static ECSM_INLINE auto ThirdOfSlope(const F& x, const auto& square) {
    if constexpr (C::kA == 0) {
      return square;
    } else {
      return MulForSum(x - square, x + square);
    }
  }

  // The addend's X and Y less those of q, on q's Z.
  template <typename Sum>
  static ECSM_INLINE void FinishSum(Fast& q, const Sum& x_difference, const Sum& y_difference) {
    FinishSum(q, x_difference, y_difference,
              [&](const auto& h, const F& /*hh*/, const F& /*hhh*/)
                  ECSM_INLINE_LAMBDA { q.z = q.z * h; });
  }

  // The same for any form. scale_z(h, h^2, h^3) multiplies its Z by h.
  template <typename Sum>
  static ECSM_INLINE void FinishSum(auto& q, const Sum& x_difference, const Sum& y_difference,
                                    const auto& scale_z) {
    const Operand<Sum>& h = x_difference;
    const Operand<Sum>& r = y_difference;
    const F hh = Square(h);
    const auto rr = SquareForSum(r);
    const F hhh = h * hh;
    const auto v = MulForSum(q.x, hh);
    const auto yhhh = MulToSubtract(q.y, hhh);
    q.x = rr - hhh - v - v;
    scale_z(h, hh, hhh);
    q.y = MulLess(r, v - q.x, yhhh);
  }
};

}  // namespace ecsm::inline ECSM_TARGET
