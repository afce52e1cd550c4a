// Many additions of affine points, which share one inversion: 5M + 1S each.
//
// With slope = (y2 - y1) / (x2 - x1), the sum of two points is
//   on a prime curve    x3 = slope^2 - x1 - x2,               y3 = slope (x1 - x3) - y1
//   on a binary curve   x3 = slope^2 + slope + x1 + x2 + a,   y3 = slope (x1 + x3) + x3 + y1
//
// The divisions are Montgomery's trick. The way up multiplies the runs x2 - x1 together, and the
// way down takes them out of the inverse of their product again.
#pragma once

#include <algorithm>
#include <new>
#include <span>

#include "curve/homogeneous.h"
#include "parameters/family.h"

namespace ecsm::inline ECSM_TARGET {

template <typename G>
class Chords {
  using F = typename G::F;
  static constexpr bool kPrime = G::Constants::kFamily == Family::kPrime;
  // Each step is taken for this many additions in turn, so that none waits for the step before it.
  static constexpr size_t kTogether = 4;

 public:
  // With y itself, even where the group's Affine holds lambda.
  using Point = AffinePoint<F>;

  struct Sum {
    Point point;
    F run;
    F rise;  // y2 - y1, times the runs of all the additions before this one.
  };

  static ECSM_NOINLINE Point Import(const SignedPoint<G>& p) {
    Point point = p.point;
    G::NegateIf(p.negative, point);
    if constexpr (!kPrime) point.y = point.x * (point.y + point.x);
    return point;
  }

  // In a form that the group can add.
  static ECSM_INLINE decltype(auto) Export(const Point& p) {
    if constexpr (kPrime) {
      return p;
    } else {
      return G::ImportFast(p.x, p.y);
    }
  }

  // Starts to add addend_of(i), a Point or a SignedPoint, to each sums[i].point.
  // In: in no lane are the two equal or opposite. One run of zero would spoil every sum, so the
  // caller must prove that.
  template <typename Function>
  ECSM_INLINE void Begin(std::span<Sum> sums, const Function& addend_of) {
    for (size_t first = 0; first < sums.size(); first += kTogether) {
      const size_t count = std::min(kTogether, sums.size() - first);
      F rises[kTogether];
      for (size_t i = 0; i < count; ++i) Subtract(addend_of(first + i), sums[first + i], rises[i]);
      for (size_t i = 0; i < count; ++i) Step(rises[i], sums[first + i].run, sums[first + i].rise);
    }
  }

  // In: all that were begun, in that order.
  ECSM_NOINLINE void Finish(std::span<Sum> sums) {
    runs_[now_] = Invert(runs_[now_]);
    while (!sums.empty()) {
      const std::span<Sum> last = sums.last(std::min(kTogether, sums.size()));
      sums = sums.first(sums.size() - last.size());
      F slopes[kTogether];
      for (size_t i = last.size(); i-- > 0;) Step(last[i].rise, last[i].run, slopes[i]);
      FollowSlopes(slopes, last);
    }
  }

 private:
  // F(sum), without the call that some fields make for it.
  template <typename Loose>
  static ECSM_INLINE F Tightened(const Loose& sum) {
    if constexpr (requires { TightenInline(sum); }) {
      return TightenInline(sum);
    } else {
      return sum;
    }
  }

  static ECSM_NOINLINE void Subtract(const Point& p, Sum& sum, F& rise) {
    if constexpr (kPrime) {
      sum.run = Tightened(p.x - sum.point.x);
      rise = Tightened(p.y - sum.point.y);
    } else {
      sum.run = p.x + sum.point.x;
      rise = p.y + sum.point.y;
    }
  }

  static ECSM_NOINLINE void Subtract(const SignedPoint<G>& p, Sum& sum, F& rise) {
    if constexpr (kPrime) {  // The sign needs no carries of its own.
      const auto y = Select(p.negative, F::Zero() - p.point.y, p.point.y - F::Zero());
      sum.run = Tightened(p.point.x - sum.point.x);
      rise = Tightened(y - sum.point.y);
    } else {
      Subtract(Import(p), sum, rise);
    }
  }

  // The same on the way up and down: scales a rise by the running product, and that by a run.
  // Products are built where they stay, which saves copying them.
  ECSM_NOINLINE void Step(const F& rise, const F& run, F& scaled) {
    const F& runs = runs_[now_];
    now_ ^= 1;
    new (&runs_[now_]) F(runs * run);
    new (&scaled) F(runs * rise);
  }

  static ECSM_INLINE void FollowSlopes(const F* slopes, std::span<Sum> sums) {
    const auto each = [&](const auto& step) ECSM_INLINE_LAMBDA {
      for (size_t i = sums.size(); i-- > 0;) step(i, sums[i].point);
    };
    decltype(SquareForSum(slopes[0])) products[kTogether];
    each([&](size_t i, Point& /*p*/) { new (products + i) auto(SquareForSum(slopes[i])); });
    if constexpr (kPrime) {
      decltype(slopes[0] - slopes[0]) backs[kTogether];
      each([&](size_t i, Point& p) {
        const F x3 = Tightened(products[i] - p.x - p.x - sums[i].run);
        backs[i] = p.x - x3;
        p.x = x3;
      });
      each(
          [&](size_t i, Point& /*p*/) { new (products + i) auto(MulForSum(slopes[i], backs[i])); });
      each([&](size_t i, Point& p) { p.y = Tightened(products[i] - p.y); });
    } else {
      each([&](size_t i, Point& p) {
        const F x3 = G::PlusA(products[i] + slopes[i] + sums[i].run, F::One());
        p.y = slopes[i] * (p.x + x3) + x3 + p.y;
        p.x = x3;
      });
    }
  }

  F runs_[2] = {F::One(), F::One()};
  size_t now_ = 0;
};

}  // namespace ecsm::inline ECSM_TARGET
