// The core's point formulas as a studies::Group.
#pragma once

#include <new>

#include "common/group.h"
#include "ct/mask.h"
#include "field/batch_invert.h"
#include "mul/halving.h"

namespace ecsm::inline ECSM_TARGET {

template <typename T>
ECSM_INLINE const T& Stored(const studies::Point& p) {
  return *std::launder(reinterpret_cast<const T*>(p.storage));
}

template <typename T>
ECSM_INLINE T& Store(studies::Point& p, studies::Point::Form form, const T& value) {
  static_assert(sizeof(T) <= sizeof p.storage && alignof(T) <= 32);
  p.form = form;
  return *new (p.storage) T(value);
}

template <typename F>
F ElementOf(const studies::Number& x) {
  return F::FromWords(F::Int::From(x).words);
}

template <typename F>
studies::Number NumberOf(const F& x) {
  return Uint<std::tuple_size_v<studies::Number>>::From(x.ToWords()).words;
}

// G's fast formulas, with a branch for each case that they get wrong.
template <typename G>
class FastGroup final : public studies::Group {
  using Point = studies::Point;
  using enum Point::Form;
  using F = typename G::F;
  using Affine = typename G::Affine;
  using Fast = typename G::Fast;
  static constexpr Family kFamily = G::Constants::kFamily;

 public:
  Point Import(const studies::Coordinates& p) const override {
    Point point;
    Store(point, kAffine, G::Import(ElementOf<F>(p.x), ElementOf<F>(p.y)));
    return point;
  }

  studies::Coordinates Export(const Point& p) const override {
    if (p.form == kNeutral) return {};
    Point affine = p;
    Normalize({&affine, 1});
    const auto& [x, y] = Stored<Affine>(affine);
    if constexpr (kFamily == Family::kPrime) {
      return {NumberOf(x), NumberOf(y)};
    } else {
      return {NumberOf(x), NumberOf(x * (x + y))};  // From lambda = x + y/x.
    }
  }

  void Shift(Point& out, const Point& p, int count) const override {
    if (p.form == kNeutral) {
      out.form = kNeutral;
      return;
    }
    Fast& q = MakeProjective(out, p);
    if constexpr (kFamily == Family::kKoblitz) {
      for (int i = 0; i < count; ++i) {
        q.x = Square(q.x);
        q.y = Square(q.y);
        q.z = Square(q.z);
      }
      if (G::Constants::kA == 0 && count % 2 == 1) G::NegateIf(Mask::FromLowBit(1), q);
    } else {
      G::Double(q, count);
    }
  }

  void Add(Point& q, const Point& p, bool subtract) const override {
    if (p.form == kAffine) AddAs<Affine>(q, p, subtract);
    if (p.form == kProjective) AddAs<Fast>(q, p, subtract);
  }

  ECSM_NOINLINE void Normalize(std::span<Point> points) const override {
    std::array<F, studies::kMaxTablePoints> inverses;
    for (Point& p : points) MakeProjective(p, p);
    InvertAll(std::span(inverses.data(), points.size()),
              [&](size_t i) -> const F& { return Stored<Fast>(points[i]).z; });
    for (size_t i = 0; i < points.size(); ++i) {
      Store(points[i], kAffine, G::ToAffine(Stored<Fast>(points[i]), inverses[i]));
    }
  }

  void Halve(Point& out, const Point& p) const override {
    if constexpr (kFamily == Family::kBinary) {
      HalveVartime<G>(Store(out, kAffine, Affine(Stored<Affine>(p))), 1);
    } else {
      Group::Halve(out, p);
    }
  }

 private:
  // In: a finite p.
  static ECSM_NOINLINE Fast& MakeProjective(Point& out, const Point& p) {
    if (p.form == kAffine) return Store(out, kProjective, G::Lift(Stored<Affine>(p)));
    if (&out != &p) return Store(out, kProjective, Stored<Fast>(p));
    return *std::launder(reinterpret_cast<Fast*>(out.storage));
  }

  template <typename Addend>
  static void AddAs(Point& q, const Point& p, bool subtract) {
    if (subtract) {
      Point negative;
      G::NegateIf(Mask::FromLowBit(1), Store(negative, p.form, Stored<Addend>(p)));
      return AddAs<Addend>(q, negative, false);
    }
    if (q.form == kNeutral) {
      Store(q, p.form, Stored<Addend>(p));
      return;
    }
    Fast& sum = MakeProjective(q, q);
    G::Add(sum, Stored<Addend>(p));
    if constexpr (requires { G::kUnifiedAddition; }) {
      if (IsSetVartime(IsZero(sum.x))) q.form = kNeutral;
    } else if (IsSetVartime(IsZero(sum.z))) {
      // The formulas give Z = 0 for equal or opposite points, and X = 0 too only for equal ones.
      if (IsSetVartime(IsZero(sum.x))) {
        G::Double(MakeProjective(q, p), 1);
      } else {
        q.form = kNeutral;
      }
    }
  }
};

// The complete formulas of a prime curve, which treat O like any other point and never branch.
template <typename G>
class CompleteGroup final : public studies::Group {
  using Point = studies::Point;
  using enum Point::Form;
  using F = typename G::F;
  using Complete = typename G::Complete;

 public:
  Point Import(const studies::Coordinates& p) const override {
    return Wrap({ElementOf<F>(p.x), ElementOf<F>(p.y), F::One()});
  }
  Point Neutral() const override { return Wrap(G::Neutral()); }

  studies::Coordinates Export(const Point& p) const override {
    const auto& [x, y, z] = Stored<Complete>(p);
    const F inverse = Invert(z);  // 0 for O.
    return {NumberOf(x * inverse), NumberOf(y * inverse)};
  }

  void Shift(Point& out, const Point& p, int count) const override {
    Complete& q = Store(out, kProjective, Complete(Stored<Complete>(p)));
    for (int i = 0; i < count; ++i) G::DoubleInPairs(q);
  }

  void Add(Point& q, const Point& p, bool subtract) const override {
    Complete addend = Stored<Complete>(p);
    G::NegateIf(Mask::FromLowBit(subtract ? 1 : 0), addend);
    G::Add(Store(q, kProjective, Complete(Stored<Complete>(q))), addend);
  }

 private:
  static Point Wrap(const Complete& p) {
    Point point{};
    Store(point, kProjective, p);
    return point;
  }
};

}  // namespace ecsm::inline ECSM_TARGET
