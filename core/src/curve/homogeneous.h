// The complete formulas of Renes, Costello and Batina (2016) for y^2 = x^3 + ax + b, on points
// (X/Z, Y/Z) with O = (0, 1, 0). Products come in the pairs of Faz-Hernandez and Lopez (2016), for
// fields that compute two at a time.
#pragma once

#include <utility>

#include "ct/mask.h"
#include "curve/coordinates.h"

namespace ecsm::inline ECSM_TARGET {

// {a b, c d}. A field with a quicker way overloads this.
template <typename A, typename B, typename C, typename D>
ECSM_INLINE auto MulPair(const A& a, const B& b, const C& c, const D& d) {
  struct Pair {
    decltype(a * b) first, second;
  };
  return Pair{a * b, c * d};
}

// Products that go only into sums. A field that can then skip their carries overloads these.
template <typename A, typename B>
ECSM_INLINE auto MulForSum(const A& a, const B& b) {
  return a * b;
}
template <typename A>
ECSM_INLINE auto SquareForSum(const A& a) {
  return Square(a);
}

// a b - less, where `less` comes from one of the two below. A field that can then reduce both
// products at once overloads all three.
template <typename A, typename B, typename Less>
ECSM_INLINE auto MulLess(const A& a, const B& b, const Less& less) {
  return MulForSum(a, b) - less;
}
template <typename A>
ECSM_INLINE auto MulToSubtract(const A& a, const A& b) {
  return MulForSum(a, b);
}
template <typename A>
ECSM_INLINE auto SquareToSubtract(const A& a) {
  return SquareForSum(a);
}

template <typename C, typename Field>
struct HomogeneousGroup {
  static_assert(C::kA == -3 || C::kA == 0);

  using Constants = C;
  using F = Field;
  using Affine = AffinePoint<F>;
  using Complete = ProjectivePoint<F, HomogeneousGroup>;

  static Affine Import(const F& x, const F& y) { return {x, y}; }
  static Complete ToComplete(const Affine& p) { return {p.x, p.y, F::One()}; }
  static Complete Neutral() { return {F::Zero(), F::One(), F::Zero()}; }

  template <typename Point>
  static ECSM_INLINE void NegateIf(typename F::Lanes::Mask mask, Point& p) {
    p.y = Select(mask, F(-p.y), p.y);
  }

  static ECSM_NOINLINE void Add(Complete& q, const Complete& p) {
    const auto [xx, yy] = MulPair(q.x, p.x, q.y, p.y);
    const auto [s, zz] = MulPair(q.x + q.y, p.x + p.y, q.z, p.z);
    const auto [u, v] = MulPair(q.x + q.z, p.x + p.z, q.y + q.z, p.y + p.z);
    const F xy = s - xx - yy;
    const F yz = v - yy - zz;
    const Terms t = MakeTerms(xx, yy, zz, u - xx - zz);
    const auto [t1, t2] = MulPair(xy, t.y_plus, yz, t.a);
    const auto [t3, t4] = MulPair(t.y_plus, t.y_minus, t.a, t.c);
    const auto [t5, t6] = MulPair(xy, t.c, yz, t.y_minus);
    q.x = t1 - t2;
    q.y = t3 + t4;
    q.z = t5 + t6;
  }

  // The same formulas for equal inputs. They save nothing unless products are paired.
  static ECSM_NOINLINE void DoubleInPairs(Complete& q) {
    const auto [xx, yy] = MulPair(q.x, q.x, q.y, q.y);
    const auto [xy, yz] = MulPair(q.x + q.x, q.y, q.y + q.y, q.z);  // Both doubled.
    const auto [xz, zz] = MulPair(q.x + q.x, q.z, q.z, q.z);
    const Terms t = MakeTerms(xx, yy, zz, xz);
    const auto [t1, t2] = MulPair(xy, t.y_plus, yz, t.a);
    const auto [t3, t4] = MulPair(t.y_plus, t.y_minus, t.a, t.c);
    q.x = t1 - t2;
    q.y = t3 + t4;
    q.z = (yz + yz) * (yy + yy);
  }

  // x^3 + ax + b.
  static F RightSide(const F& x) {
    const F cubic = Square(x) * x + kB;
    if constexpr (C::kA == 0) return cubic;
    return cubic - Triple(x);
  }

  static const F& Denominator(const Complete& p) { return p.z; }

  static ExportedPoint<F> Export(const Complete& p, const F& inverse) {
    const F x = p.x * inverse;
    const F y = p.y * inverse;
    const typename F::Words y_words = y.ToWords();
    return {x.ToWords(), y_words, y_words[0], IsZero(Square(y) - RightSide(x)) & ~IsZero(p.z)};
  }

  static typename F::Lanes::Mask HasX(const Complete& p, const F& x) {
    return IsZero(x * p.z - p.x) & ~IsZero(p.z);
  }

 private:
  static constexpr F kB = F::Constant(C::kB);

  struct Terms {
    F a, c, y_plus, y_minus;
  };

  static ECSM_INLINE auto Triple(const auto& x) { return x + x + x; }

  static ECSM_INLINE Terms MakeTerms(const F& xx, const F& yy, const F& zz, const F& xz) {
    const auto [e, f] = MulPair(kB, xz, kB, zz);
    if constexpr (C::kA == 0) {
      const auto b = Triple(f);
      return {Triple(e), Triple(xx), yy - b, yy + b};
    } else {
      const auto b = Triple(xz - f);
      return {Triple(e - xx - Triple(zz)), Triple(xx - zz), yy + b, yy - b};
    }
  }
};

}  // namespace ecsm::inline ECSM_TARGET
