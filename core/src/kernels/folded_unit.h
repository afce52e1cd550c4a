// The field for a unit of a curve over a pseudo-Mersenne prime. The build defines ECSM_IN_LANES.
#pragma once

#include "kernels/driver.h"
#include "mul/fixed_base.h"

#if !ECSM_IN_LANES
#include "field/folded_field.h"
#else
#include "field/folded_lanes.h"
#endif

#if defined(ECSM_IFMA_LANES)
#include "field/folded_field.h"
#include "kernels/lone_generator.h"
#endif

namespace ecsm::inline ECSM_TARGET {

template <typename C>
#if !ECSM_IN_LANES
using FieldOf = FoldedField<typename C::Modulus>;
#else
using FieldOf = FoldedLaneField<typename C::Modulus>;
#endif

inline constexpr Strategy kOneThread = ECSM_IN_LANES ? Strategy::kLanes : Strategy::kSequential;

template <typename G>
typename G::Complete MulGenerator(const Inputs<G>& in, Team& /*team*/) {
  return TableOfGenerator<G>().Mul(in.Recoded(&Product::k));
}

#if defined(ECSM_IFMA_LANES)
// The group in lanes, G, for one request.
template <typename G>
struct LoneGroupOf;
template <template <typename, typename> class Group, typename C, typename F>
struct LoneGroupOf<Group<C, F>> {
  using Type = Group<C, FoldedField<typename C::Modulus>>;
};
template <typename G>
using Lone = typename LoneGroupOf<G>::Type;
#endif

// sum + u G.
template <typename G>
typename G::Complete PlusGeneratorVartime(const Inputs<G>& in, typename G::Complete sum) {
  G::Add(sum, TableOfGenerator<G>().MulVartime(in.Recoded(&Product::u)));
  return sum;
}

}  // namespace ecsm::inline ECSM_TARGET
