// Turns a vector for each request into a lane for each request, or back.
#pragma once

#include <bit>

#include "ct/target.h"

namespace ecsm::inline ECSM_TARGET {

// Element j of vector i changes places with element i of vector j. Step s swaps bit s of the two
// numbers.
template <typename Vector, int kCount>
ECSM_INLINE void Transpose(Vector (&vectors)[kCount]) {
  static_assert(sizeof(Vector) == kCount * sizeof(vectors[0][0]));
  Unroll<std::countr_zero(unsigned{kCount})>([&](auto step) ECSM_INLINE_LAMBDA {
    constexpr int kBit = 1 << step;
    ECSM_UNROLL
    for (int i = 0; i < kCount; ++i) {
      if ((i & kBit) != 0) continue;
      const Vector a = vectors[i];
      const Vector b = vectors[i + kBit];
      [&]<int... j>(std::integer_sequence<int, j...>) ECSM_INLINE_LAMBDA {
        vectors[i] = __builtin_shufflevector(a, b, ((j & kBit) != 0 ? kCount + j - kBit : j)...);
        vectors[i + kBit] =
            __builtin_shufflevector(a, b, ((j & kBit) != 0 ? kCount + j : j + kBit)...);
      }(std::make_integer_sequence<int, kCount>());
    }
  });
}

}  // namespace ecsm::inline ECSM_TARGET
