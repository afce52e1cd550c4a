// Eight lanes on the unsigned 52 x 52-bit multiplier of AVX-512 IFMA, for lane_prime_field.h.
//
// Built without AVX-512, the instructions that it needs are emulated. That build is for
// tests: it lets any processor, and valgrind, run everything above them.
#pragma once

#if defined(__AVX512IFMA__)
#include <immintrin.h>
#endif

#include "ct/lanes.h"
#include "field/lazy.h"

namespace ecsm::inline ECSM_TARGET {

struct IfmaLanes : LanesOf<Vector512, 8> {
  using Cell = uint64_t;
  static constexpr int kPickCount = 16;

#if defined(__AVX512IFMA__)
  static ECSM_INLINE Word Pick(const Cell* cells, Word index) {
    return Word(_mm512_permutex2var_epi64(LoadChunk<__m512i>(*cells, 0), __m512i(index),
                                          LoadChunk<__m512i>(*cells, 1)));
  }
  static ECSM_INLINE Word AddLow(Word sum, Word a, Word b) {
    return Word(_mm512_madd52lo_epu64(__m512i(sum), __m512i(a), __m512i(b)));
  }
  static ECSM_INLINE Word AddHigh(Word sum, Word a, Word b) {
    return Word(_mm512_madd52hi_epu64(__m512i(sum), __m512i(a), __m512i(b)));
  }
  // a + b and a - b in the lanes whose bit is set, and a in the others.
  template <uint8_t kLanes>
  static ECSM_INLINE Word AddIn(Word a, Word b) {
    return Word(_mm512_mask_add_epi64(__m512i(a), kLanes, __m512i(a), __m512i(b)));
  }
  template <uint8_t kLanes>
  static ECSM_INLINE Word SubtractIn(Word a, Word b) {
    return Word(_mm512_mask_sub_epi64(__m512i(a), kLanes, __m512i(a), __m512i(b)));
  }
#else
  template <uint8_t kLanes>
  static ECSM_INLINE Word AddIn(const Word& a, const Word& b) {
    return a + (b & Gather([](int lane) { return -(kLanes >> lane & 1); }));
  }
  template <uint8_t kLanes>
  static ECSM_INLINE Word SubtractIn(const Word& a, const Word& b) {
    return AddIn<kLanes>(a, -b);
  }
  static ECSM_NOINLINE Word Pick(const Cell* cells, const Word& index) {
    Word picked{};
    for (uint64_t i = 0; i < kPickCount; ++i) {
      picked |= Mask::Equal(index % kPickCount, Word{} + i).bits() & cells[i];
    }
    return picked;
  }
  static ECSM_NOINLINE Word AddProduct(const Word& sum, const Word& a, const Word& b, int shift) {
    constexpr uint64_t kBits = (uint64_t{1} << 52) - 1;
    return sum + Gather([&](int lane) {
             return (Uint128{a[lane] & kBits} * (b[lane] & kBits) >> shift) & kBits;
           });
  }
  static Word AddLow(const Word& sum, const Word& a, const Word& b) {
    return AddProduct(sum, a, b, 0);
  }
  static Word AddHigh(const Word& sum, const Word& a, const Word& b) {
    return AddProduct(sum, a, b, 52);
  }
#endif

  // The multiplier ignores a limb's bits above the 52nd, so operands are made positive and carried.
  static constexpr bool kSignedOperands = false;
  static constexpr int LimbBits(int /*field_bits*/) { return 52; }
  // In units of 3p.
  static constexpr int Magnitude(Excess e) { return e.plus + e.minus; }
  static constexpr bool LimbsFit(int /*limbs*/, int /*bits*/, int /*a*/, int /*b*/,
                                 bool /*square*/) {
    return true;
  }

  static constexpr uint64_t kColumnBias = 0;
  static ECSM_INLINE Word ShiftColumn(Word column, int bits) {
    using Signed = int64_t __attribute__((vector_size(64)));
    return Word(Signed(column) >> bits);
  }

  static ECSM_INLINE Word MulLow(Word a, uint64_t b) { return AddLow(Word{}, a, Word{} + b); }

  // Adds sign m 2^shift to the columns t[0] and t[1].
  static ECSM_INLINE void AddShifted(Word* t, Word m, int sign, int shift) {
    const Word power = Word{} + (uint64_t{1} << shift);
    if (shift == 0) {
      t[0] = sign > 0 ? t[0] + m : t[0] - m;
    } else if (sign > 0) {
      t[0] = AddLow(t[0], m, power);
      t[1] = AddHigh(t[1], m, power);
    } else {
      t[0] -= AddLow(Word{}, m, power);
      t[1] -= m >> (52 - shift);
    }
  }

  // t[0..2n) = the columns of a * b.
  template <int n>
  static ECSM_INLINE void Product(Word* t, const Word* a, const Word* b) {
    ECSM_UNROLL
    for (int k = 0; k < 2 * n; ++k) t[k] = Word{};
    ECSM_UNROLL
    for (int i = 0; i < n; ++i) {
      ECSM_UNROLL
      for (int j = 0; j < n; ++j) AddTerm(t + i + j, a[i], b[j]);
    }
  }

  template <int n>
  static ECSM_INLINE void Square(Word* t, const Word* a) {
    ECSM_UNROLL
    for (int k = 0; k < 2 * n; ++k) t[k] = Word{};
    Unroll<n>([&](auto i) ECSM_INLINE_LAMBDA {
      ECSM_UNROLL
      for (int j = i + 1; j < n; ++j) AddTerm(t + i + j, a[i], a[j]);
    });
    ECSM_UNROLL
    for (int k = 0; k < 2 * n; ++k) t[k] += t[k];
    ECSM_UNROLL
    for (int i = 0; i < n; ++i) AddTerm(t + 2 * i, a[i], a[i]);
  }

 private:
  static ECSM_INLINE void AddTerm(Word* t, const Word& a, const Word& b) {
    t[0] = AddLow(t[0], a, b);
    t[1] = AddHigh(t[1], a, b);
  }
};

// One lane of an integer, as an element of the one-lane field F.
template <typename F>
F InLane(const IfmaLanes::Integer<F::kWords>& lanes, int lane) {
  typename F::Words words;
  for (int i = 0; i < F::kWords; ++i) words[i] = IfmaLanes::Get(lanes[i], lane);
  return F::FromWords(words);
}

}  // namespace ecsm::inline ECSM_TARGET
