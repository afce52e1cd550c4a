// The generator's kernel for one request, in a unit that has lanes to spread it over.
#pragma once

#include "kernels/driver.h"
#include "mul/spread_generator.h"

namespace ecsm::inline ECSM_TARGET {

template <typename Lone, typename Wide>
typename Lone::Complete MulLoneGenerator(const Inputs<Lone>& in, Team& /*team*/) {
  return MulSpreadGenerator<Lone, Wide>(in.Recoded(&Product::k));
}

template <typename Lone, typename Wide>
inline constexpr Kernel kLoneGenerator =
    MakeKernel<Lone, ProductKind::kGenerator, MulLoneGenerator<Lone, Wide>>(Strategy::kSequential);

}  // namespace ecsm::inline ECSM_TARGET
