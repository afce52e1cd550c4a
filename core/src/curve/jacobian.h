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
      const F yy = Square(q.y);
      const F m = ThirdOfSlope(q);
      q.z = q.y * q.z;
      const F t = q.x * yy;
      const auto slope = m + Half(m);
      const F yyyy = Square(yy);
      q.x = Square(slope) - t - t;
      q.y = slope * (t - q.x) - yyyy;
    }
  }

  // 8M + 3S.
  static ECSM_NOINLINE void Add(Fast& q, const Affine& p) {
    const F zz = Square(q.z);
    const F yz = p.y * q.z;
    const auto h = p.x * zz - q.x;
    const auto r = yz * zz - q.y;
    FinishSum(q, h, r);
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

  // table[j] = (2j + 1) p, by Meloni's additions on a shared Z: 8M + 3S each, and one inversion.
  template <size_t kCapacity>
  static ECSM_NOINLINE void OddMultiples(const Affine& p, std::array<Affine, kCapacity>& table,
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
    F inverse = Invert(step.z);
    for (size_t j = count - 1; j > 0; --j) {
      table[j] = Rescale(table[j], inverse);
      inverse = inverse * growth[j];
    }
    table[0] = p;
  }

 private:
  static Affine Rescale(const Affine& p, const F& factor) { return ToAffine(Lift(p), factor); }

  // X^2 + a Z^4 / 3.
  static ECSM_INLINE F ThirdOfSlope(const Fast& q) {
    if constexpr (C::kA == 0) return Square(q.x);
    const F zz = Square(q.z);
    return (q.x - zz) * (q.x + zz);
  }

  // h and r are the addend's X and Y less those of q, on q's Z.
  static ECSM_INLINE void FinishSum(Fast& q, const auto& h, const auto& r) {
    const F hh = Square(h);
    const F rr = Square(r);
    q.z = q.z * h;
    const F hhh = h * hh;
    const F v = q.x * hh;
    const F yhhh = q.y * hhh;
    q.x = rr - hhh - v - v;
    q.y = r * (v - q.x) - yhhh;
  }
};

}  // namespace ecsm::inline ECSM_TARGET
