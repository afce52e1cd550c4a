// Four lanes on AVX2's signed 32 x 32-bit multiplier, for lane_prime_field.h.
#pragma once

#include <immintrin.h>

#include <algorithm>

#include "ct/lanes.h"
#include "field/lazy.h"

namespace ecsm::inline ECSM_TARGET {

struct Avx2Lanes : LanesOf<Vector256, 4> {
  using Cell = uint32_t;
  static constexpr int kPickCount = 8;
  static ECSM_INLINE Word Pick(const Cell* cells, Word index) {
    return Word(_mm256_permutevar8x32_epi32(LoadChunk<__m256i>(*cells, 0), __m256i(index)));
  }

  // Operands may be negative, and need no carries as long as their limbs fit.
  static constexpr bool kSignedOperands = true;
  static constexpr int LimbBits(int field_bits) { return field_bits <= 256 ? 29 : 28; }
  // In units of 2^LimbBits for a limb, and of 3p for the value.
  static constexpr int Magnitude(Excess e) { return std::max(e.plus, e.minus); }

  // A limb must fit 32 signed bits, even after Karatsuba's sums and a square's doubling, and a
  // column of products 64, with room for one more product's worth of reduction.
  static constexpr bool LimbsFit(int limbs, int bits, int a, int b, bool square) {
    const int growth = (limbs > kRegisterLimbs ? 2 : 1) * (square ? 2 : 1);
    return std::max(a, b) * growth <= 1 << (31 - bits) && limbs * a * b + 1 < 1 << (63 - 2 * bits);
  }

  // AVX2 has no arithmetic shift. Adding 2^63 to a column makes the logical one serve, and
  // leaves 2^(63 - bits) too much in the carry, for the next column to take back.
  static constexpr uint64_t kColumnBias = uint64_t{1} << 63;
  static ECSM_INLINE Word ShiftColumn(Word biased, int bits) { return biased >> bits; }

  // The low 32 bits of the result are right.
  static ECSM_INLINE Word MulLow(Word a, uint64_t b) { return Mul(a, Word{} + b); }

  // Adds sign m 2^shift to the column t[0].
  static ECSM_INLINE void AddShifted(Word* t, Word m, int sign, int shift) {
    t[0] = sign > 0 ? t[0] + (m << shift) : t[0] - (m << shift);
  }

  // t[0..2n) = the columns of a * b.
  template <int n>
  static ECSM_INLINE void Product(Word* t, const Word* a, const Word* b) {
    if constexpr (n > kRegisterLimbs) {
      constexpr int kLow = (n + 1) / 2;
      Word a_sum[kLow];
      Word b_sum[kLow];
      Word middle[2 * kLow];
      SumHalves<n>(a_sum, a);
      SumHalves<n>(b_sum, b);
      ProductCall<kLow>(middle, a_sum, b_sum);
      ProductCall<kLow>(t, a, b);
      ProductCall<n - kLow>(t + 2 * kLow, a + kLow, b + kLow);
      JoinKaratsuba<n>(t, middle);
    } else {
      Word held[n];
      ECSM_UNROLL
      for (int i = 0; i < n; ++i) held[i] = Opaque(a[i]);
      Unroll<2 * n - 1>([&](auto k) ECSM_INLINE_LAMBDA {
        constexpr int kFirst = std::max(0, k - n + 1);
        asm("" : "+r"(b));  // Reloading b from its own place beats spilling a copy of it.
        Word sum = Mul(held[kFirst], b[k - kFirst]);
        constexpr int kLast = k - kFirst;
        ECSM_UNROLL
        for (int i = kFirst + 1; i <= kLast; ++i) sum = Opaque(sum + Mul(held[i], b[k - i]));
        t[k] = sum;
      });
      t[2 * n - 1] = Word{};
    }
  }

  template <int n>
  static ECSM_INLINE void Square(Word* t, const Word* a) {
    if constexpr (n > kRegisterLimbs) {
      constexpr int kLow = (n + 1) / 2;
      Word a_sum[kLow];
      Word middle[2 * kLow];
      SumHalves<n>(a_sum, a);
      SquareCall<kLow>(middle, a_sum);
      SquareCall<kLow>(t, a);
      SquareCall<n - kLow>(t + 2 * kLow, a + kLow);
      JoinKaratsuba<n>(t, middle);
    } else {
      Word doubled[n];
      ECSM_UNROLL
      for (int i = 0; i < n; ++i) doubled[i] = a[i] + a[i];
      Unroll<2 * n - 1>([&](auto k) ECSM_INLINE_LAMBDA {
        asm("" : "+r"(a));
        Word sum = Mul(k % 2 == 0 ? a[k / 2] : doubled[k / 2], a[k - k / 2]);
        constexpr int kFirst = std::max(0, k - n + 1);
        constexpr int kEnd = k / 2;
        ECSM_UNROLL
        for (int i = kFirst; i < kEnd; ++i) {
          sum = Opaque(sum + Mul(doubled[i], a[k - i]));
        }
        t[k] = sum;
      });
      t[2 * n - 1] = Word{};
    }
  }

 private:
  // An operand up to this long stays in registers; longer ones are halved by Karatsuba's method.
  static constexpr int kRegisterLimbs = 10;

  static ECSM_INLINE Word Mul(Word a, Word b) {
    return Word(_mm256_mul_epi32(__m256i(a), __m256i(b)));
  }

  template <int n>
  static ECSM_NOINLINE void ProductCall(Word* t, const Word* a, const Word* b) {
    Product<n>(t, a, b);
  }
  template <int n>
  static ECSM_NOINLINE void SquareCall(Word* t, const Word* a) {
    Square<n>(t, a);
  }

  template <int n>
  static ECSM_INLINE void SumHalves(Word* sum, const Word* a) {
    constexpr int kLow = (n + 1) / 2;
    ECSM_UNROLL
    for (int i = 0; i < kLow; ++i) sum[i] = kLow + i < n ? a[i] + a[kLow + i] : a[i];
  }

  // t holds the low and the high product. Columns may wrap on the way; the final ones do not.
  template <int n>
  static ECSM_INLINE void JoinKaratsuba(Word* t, const Word* middle) {
    constexpr int kLow = (n + 1) / 2;
    ECSM_UNROLL
    for (int i = 0; i < kLow; ++i) {
      const Word shared = t[kLow + i] - t[2 * kLow + i];
      const Word highest = 3 * kLow + i < 2 * n ? t[3 * kLow + i] : Word{};
      t[kLow + i] = middle[i] - t[i] + shared;
      t[2 * kLow + i] = middle[kLow + i] - highest - shared;
    }
  }
};

}  // namespace ecsm::inline ECSM_TARGET
