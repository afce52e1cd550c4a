// The shapes of points, and the interface that the multiplication methods expect of a group.
//
// A group G has the types Constants (the curve's), F (its field) and three forms of a point:
//   Affine    never the neutral point O. Tables hold these.
//   Fast      the cheapest to double and add. Add(q, p) is wrong if either is O or if p = q.
//   Complete  Add takes any two points.
// Its functions work in place where they can, since a point is hundreds of bytes:
//   Import, Lift, ToComplete, Neutral   between forms
//   Double, Add, NegateIf               the group law
//   OddMultiples                        P, 3P, 5P, ... as Affine
//   Denominator, Export, HasX           on the way out
#pragma once

#include "ct/target.h"

namespace ecsm::inline ECSM_TARGET {

template <typename F>
inline constexpr size_t kPointAlignment = alignof(F) > kScanAlignment ? alignof(F) : kScanAlignment;

template <typename F>
struct alignas(kPointAlignment<F>) AffinePoint {
  F x, y;
};

// Form tells apart types whose three coordinates mean different things.
template <typename F, typename Form>
struct alignas(kPointAlignment<F>) ProjectivePoint {
  F x, y, z;
};

// A point as it leaves the arithmetic.
template <typename F>
struct ExportedPoint {
  typename F::Words x, y;
  typename F::Lanes::Word y_bit;  // Its low bit is the one that SEC 1 compresses y to.
  typename F::Lanes::Mask on_curve;
};

// Whether the Fast form needs no care either.
template <typename G>
inline constexpr bool kAlwaysComplete = std::is_same_v<typename G::Fast, typename G::Complete>;

template <typename G>
using MaskIn = typename G::F::Lanes::Mask;

// A point, or its negative where the mask is set.
template <typename G>
struct SignedPoint {
  typename G::Affine point;
  MaskIn<G> negative;
};

template <typename G>
typename G::Affine Generator() {
  static constexpr auto kX = G::F::Constant(G::Constants::kGx);
  static constexpr auto kY = G::F::Constant(G::Constants::kGy);
  static const typename G::Affine kGenerator = G::Import(kX, kY);
  return kGenerator;
}

}  // namespace ecsm::inline ECSM_TARGET
