// Traces, square roots and roots of z^2 + z = c in a binary field, in one lane.
#pragma once

#if defined(__BMI2__)
#include <immintrin.h>
#endif

#include <array>
#include <bit>

#include "field/binary_field.h"

namespace ecsm::inline ECSM_TARGET {

// Bits 0, 2, 4, ... packed together.
ECSM_INLINE uint64_t EvenBits(uint64_t x) {
#if defined(__BMI2__)
  return _pext_u64(x, 0x5555555555555555);
#else
  x &= 0x5555555555555555;
  x = (x | x >> 1) & 0x3333333333333333;
  x = (x | x >> 2) & 0x0f0f0f0f0f0f0f0f;
  x = (x | x >> 4) & 0x00ff00ff00ff00ff;
  x = (x | x >> 8) & 0x0000ffff0000ffff;
  return (x | x >> 16) & 0xffffffff;
#endif
}

// Bits first, first + 2, ... of x packed together; `first` is 0 or 1.
template <int kWords>
ECSM_INLINE Uint<kWords> AlternateBits(const Uint<kWords>& x, int first, int used_words = kWords) {
  Uint<kWords> packed{};
  ECSM_UNROLL
  for (int i = 0; i < used_words; ++i) packed[i / 2] |= EvenBits(x[i] >> first) << (i % 2 * 32);
  return packed;
}

// 0 or 1.
template <typename F>
ECSM_INLINE uint64_t Trace(const F& a) {
  // Bit k is the trace of x^k: the k-th power sum of the modulus's roots, by Newton's identities.
  static constexpr auto kTraces = [] {
    auto traces = F::Int::Of(F::kBits % 2);
    for (int k = 1; k < 64 * F::kWords; ++k) {
      uint64_t sum = 0;
      for (const int exponent : F::Modulus::kTail) {
        const int j = F::kBits - exponent;
        sum ^= j < k ? traces.Bits(k - j, 1) : j == k ? k % 2 : 0;
      }
      traces[k / 64] |= sum << k % 64;
    }
    return traces;
  }();
  const typename F::Words words = a.UnreducedWords();
  uint64_t sum = 0;
  ECSM_UNROLL
  for (int i = 0; i < F::kWords; ++i) sum ^= words[i] & kTraces[i];
  return static_cast<uint64_t>(__builtin_parityll(sum));
}

// With a = even(x)^2 + x odd(x)^2, the root is even + sqrt(x) odd.
// PEXT takes a time that depends on its data on some processors, hence the name.
template <typename F>
F BinarySqrtVartime(const F& a) {
  static const F kRootOfX = SquareTimes(F::Constant(F::Int::Of(2)), F::kBits - 1);
  const typename F::Int words{a.UnreducedWords()};
  return F::FromWords(AlternateBits(words, 0).words) +
         kRootOfX * F::FromWords(AlternateBits(words, 1).words);
}

// Solves z^2 + z = c by table. The other root is z + 1.
template <typename F>
class QuadraticSolver {
 public:
  static const QuadraticSolver& Get() {
    static const QuadraticSolver kSolver;
    return kSolver;
  }

  // In: c of trace 0. The table is indexed by c, which must be public.
  //
  // A root for u^2 is u plus a root for u. So the even powers of x fold away, halving in length
  // each time, and the table needs the odd powers only.
  F SolveVartime(const F& c) const {
    typename F::Int rest{c.ToWords()};
    typename F::Int odd{};
    typename F::Int folded{};
    ECSM_UNROLL
    for (int bits = F::kBits; bits > 1; bits = (bits + 1) / 2) {
      odd = odd ^ AlternateBits(rest, 1, WordsFor(bits));
      rest = AlternateBits(rest, 0, WordsFor(bits));
      folded = folded ^ rest;
    }
    F root = F::FromWords(folded.words);
    ECSM_UNROLL
    for (int row = 0; row < kRows; ++row) root = root + table_[row][odd.Bits(row * kWidth, kWidth)];
    return root;
  }

 private:
  static constexpr int kWidth = 6;
  static constexpr int kRows = (F::kBits / 2 + kWidth - 1) / kWidth;

  QuadraticSolver() {
    F power = F::Constant(F::Int::Of(2));  // x, x^3, x^5, ...
    const F step = Square(power);
    for (auto& row : table_) {
      row[0] = F::Zero();
      for (size_t filled = 1; filled < row.size(); filled *= 2) {
        F half_trace = power;
        for (int i = 0; i < F::kBits / 2; ++i) half_trace = SquareTimes(half_trace, 2) + power;
        for (size_t i = 0; i < filled; ++i) row[filled + i] = row[i] + half_trace;
        power = power * step;
      }
    }
  }

  alignas(64) std::array<std::array<F, 1 << kWidth>, kRows> table_;
};

}  // namespace ecsm::inline ECSM_TARGET
