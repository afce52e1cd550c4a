// Pseudo-Mersenne primes, 2^bits - c for a small c. The part of a product above 2^bits is worth c
// times itself below, so it is reduced by folding.
#pragma once

#include "field/moduli.h"

namespace ecsm::inline ECSM_TARGET {

// 2^255 - 19.
struct Prime25519 : SparsePrime<Term{1, 255}, Term{-1, 4}, Term{-1, 2}, Term{1, 0}> {};
// 2^256 - 2^32 - 977.
struct Secp256k1Prime
    : SparsePrime<Term{1, 256}, Term{-1, 32}, Term{-1, 10}, Term{1, 6}, Term{-1, 4}, Term{-1, 0}> {
};

// The c of such a prime.
template <typename Modulus>
inline constexpr uint64_t kFoldOf = -Modulus::kValue[0];

}  // namespace ecsm::inline ECSM_TARGET
