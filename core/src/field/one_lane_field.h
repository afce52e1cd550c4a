// The field that is quickest for one element modulo a prime.
#pragma once

#include <type_traits>

#include "field/mersenne_limbs.h"
#include "field/prime_field.h"

namespace ecsm::inline ECSM_TARGET {

template <typename Modulus>
using OneLaneField = std::conditional_t<std::is_same_v<Modulus, MersenneLimbs::Modulus>,
                                        Lazy<MersenneLimbs>, PrimeField<Modulus>>;

}  // namespace ecsm::inline ECSM_TARGET
