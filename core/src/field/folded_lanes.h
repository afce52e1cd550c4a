// The field of a pseudo-Mersenne prime in the lanes of this target's vectors.
#pragma once

#if defined(__AVX2__) && !defined(__AVX512F__)
#include "field/folded_avx2.h"
#define ECSM_FOLDED_LIMBS FoldedAvx2Limbs
#else
#include "field/folded_ifma.h"
#define ECSM_FOLDED_LIMBS FoldedIfmaLimbs
#define ECSM_IFMA_LANES
#endif

namespace ecsm::inline ECSM_TARGET {

template <typename Modulus>
using FoldedLaneField = Lazy<ECSM_FOLDED_LIMBS<Modulus>>;

// a + factor b. In: factor < 2^20.
template <typename Rep, int kP, int kM>
  requires(Rep::CanSquare({kP, kM}))
ECSM_INLINE auto PlusSmallMultiple(const Lazy<Rep>& a, uint64_t factor,
                                   const Lazy<Rep, kP, kM>& b) {
  return a + Lazy<Rep>(std::in_place, [&]() ECSM_INLINE_LAMBDA {
           return Rep::MulSmall(Rep::template Operand<kP, kM>(b.limbs), factor);
         });
}

}  // namespace ecsm::inline ECSM_TARGET
