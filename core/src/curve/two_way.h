// A prime curve that uses the complete formulas throughout, two products at a time.
#pragma once

#include "curve/homogeneous.h"
#include "curve/odd_multiples.h"

namespace ecsm::inline ECSM_TARGET {

template <typename C, typename Field>
struct TwoWayGroup : HomogeneousGroup<C, Field> {
  using Base = HomogeneousGroup<C, Field>;
  using F = Field;
  using Affine = typename Base::Affine;
  using Fast = typename Base::Complete;
  using Base::Add;
  using Base::ToComplete;

  static Fast Lift(const Affine& p) { return ToComplete(p); }
  static const Fast& ToComplete(const Fast& p) { return p; }

  static Affine ToAffine(const Fast& p, const F& z_inverse) {
    const auto [x, y] = MulPair(p.x, z_inverse, p.y, z_inverse);
    return {x, y};
  }

  static void Double(Fast& q, int count) {
    for (int i = 0; i < count; ++i) Base::DoubleInPairs(q);
  }
  static void Add(Fast& q, const Affine& p) { Add(q, Lift(p)); }

  template <size_t kCapacity>
  static void OddMultiples(const Affine& p, std::array<Affine, kCapacity>& table,
                           size_t count = kCapacity) {
    OddMultiplesByAddition<TwoWayGroup>(p, table, count);
  }
};

}  // namespace ecsm::inline ECSM_TARGET
