// Carry-less multiplication on 128-bit blocks, one block to a lane, for binary_field.h.
#pragma once

#if defined(__PCLMUL__)
#include <immintrin.h>
#endif

#include "ct/lanes.h"

namespace ecsm::inline ECSM_TARGET {

// Integer products of every fifth bit. At most 13 terms meet in a column, so no carry reaches the
// next one.
ECSM_NOINLINE inline Vector128 PortableClmul(uint64_t a, uint64_t b) {
  constexpr uint64_t kEveryFifth = 0x1084210842108421;
  constexpr Uint128 kWideEveryFifth = Uint128{kEveryFifth << 1} << 64 | kEveryFifth;
  Uint128 product = 0;
  ECSM_UNROLL
  for (int k = 0; k < 5; ++k) {
    Uint128 sum = 0;
    ECSM_UNROLL
    for (int i = 0; i < 5; ++i) {
      sum ^= Uint128{a & kEveryFifth << i} * (b & kEveryFifth << (k + 5 - i) % 5);
    }
    product |= sum & kWideEveryFifth << k;
  }
  return Vector128{static_cast<uint64_t>(product), static_cast<uint64_t>(product >> 64)};
}

#if defined(ECSM_PMULL)
// PMULL takes both low words and PMULL2 both high ones, so any other pair needs a swap first.
template <int kI, int kJ>
ECSM_INLINE Vector128 Pmull(Vector128 a, Vector128 b) {
  if constexpr (kI != kJ) b = __builtin_shufflevector(b, b, 1, 0);
  Vector128 product;
  if constexpr (kI == 0) {
    asm("pmull %0.1q, %1.1d, %2.1d" : "=w"(product) : "w"(a), "w"(b));
  } else {
    asm("pmull2 %0.1q, %1.2d, %2.2d" : "=w"(product) : "w"(a), "w"(b));
  }
  return product;
}
#endif

// In each block, the product of word kI of a and word kJ of b.
template <int kI, int kJ, typename Block>
ECSM_INLINE Block Clmul(const Block& a, const Block& b) {
  [[maybe_unused]] constexpr int kWhich = kI | kJ << 4;
#if defined(__VPCLMULQDQ__) && defined(__AVX512F__)
  if constexpr (sizeof(Block) == 64) {
    return Block(_mm512_clmulepi64_epi128(__m512i(a), __m512i(b), kWhich));
  }
#endif
#if defined(__VPCLMULQDQ__)
  if constexpr (sizeof(Block) == 32) {
    return Block(_mm256_clmulepi64_epi128(__m256i(a), __m256i(b), kWhich));
  }
#endif
  // One block, or an emulation of several for tests.
  Block product{};
  ECSM_UNROLL
  for (size_t i = 0; i < sizeof(Block) / 16; ++i) {
#if defined(__PCLMUL__)
    StoreChunk(product, i,
               _mm_clmulepi64_si128(LoadChunk<__m128i>(a, i), LoadChunk<__m128i>(b, i), kWhich));
#elif defined(ECSM_PMULL)
    StoreChunk(product, i, Pmull<kI, kJ>(LoadChunk<Vector128>(a, i), LoadChunk<Vector128>(b, i)));
#else
    StoreChunk(product, i, PortableClmul(a[2 * i + kI], b[2 * i + kJ]));
#endif
  }
  return product;
}

// In each block, word kI of a and then word kJ of b.
template <int kI, int kJ, typename Block>
ECSM_INLINE Block PairWords(const Block& a, const Block& b) {
  constexpr int kSize = sizeof(Block) / 8;
  return [&]<int... k>(std::integer_sequence<int, k...>) ECSM_INLINE_LAMBDA {
    return __builtin_shufflevector(a, b, (k % 2 == 0 ? k + kI : kSize + k - 1 + kJ)...);
  }(std::make_integer_sequence<int, kSize>());
}

// Several requests, one to each 128 bits of Vector.
template <typename Vector>
struct BlockLanes : LanesOf<Vector, sizeof(Vector) / 16> {
  using Cell = Vector128;
#if defined(__AVX512F__)
  static constexpr int kPickCount = 8;
  static ECSM_INLINE Vector Pick(const Cell* cells, Vector index) {
    const Vector words = index + index + Vector{0, 1, 0, 1, 0, 1, 0, 1};
    return Vector(_mm512_permutex2var_epi64(LoadChunk<__m512i>(*cells, 0), __m512i(words),
                                            LoadChunk<__m512i>(*cells, 1)));
  }
#else
  static constexpr int kPickCount = 1;
  static ECSM_INLINE Vector Pick(const Cell* cells, const Vector& /*index*/) {
    return [&]<int... k>(std::integer_sequence<int, k...>) ECSM_INLINE_LAMBDA {
      return __builtin_shufflevector(*cells, *cells, (k % 2)...);
    }(std::make_integer_sequence<int, sizeof(Vector) / 8>());
  }
#endif
};

}  // namespace ecsm::inline ECSM_TARGET
