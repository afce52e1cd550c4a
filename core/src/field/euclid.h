// Euclid's algorithm on public numbers, a word at a time as Lehmer does it.
#pragma once

#include <algorithm>
#include <utility>

#include "field/uint.h"

namespace ecsm::inline ECSM_TARGET {

// cofactor k is the remainder or, if `negative`, minus the remainder, modulo the modulus.
template <int kWords>
struct EuclidRow {
  Uint<kWords> remainder;
  Uint<kWords> cofactor;
  bool negative;
};

// The signs differ, and each remainder times the other row's cofactor sums to the modulus. So the
// cofactors have no common factor, and each is small while the other's remainder is large.
template <int kWords>
struct EuclidRows {
  EuclidRow<kWords> larger, smaller;
};

namespace euclid {

// u a + v b, or u a - v b, which must fit.
template <bool kSubtract, int kWords>
ECSM_INLINE Uint<kWords> Combine(uint64_t u, const Uint<kWords>& a, uint64_t v,
                                 const Uint<kWords>& b) {
  // u a - v b is u a + v (~b + 1).
  Uint<kWords> sum;
  uint64_t carry_a = 0;
  uint64_t carry_b = kSubtract ? v : 0;
  ECSM_UNROLL
  for (int i = 0; i < kWords; ++i) {
    const Uint128 first = Uint128{u} * a[i] + carry_a;
    const Uint128 both =
        Uint128{v} * (kSubtract ? ~b[i] : b[i]) + carry_b + static_cast<uint64_t>(first);
    carry_a = static_cast<uint64_t>(first >> 64);
    carry_b = static_cast<uint64_t>(both >> 64);
    sum[i] = static_cast<uint64_t>(both);
  }
  return sum;
}

// u times one row, less v times the other.
template <int kWords>
ECSM_NOINLINE EuclidRow<kWords> Difference(uint64_t u, const EuclidRow<kWords>& a, uint64_t v,
                                           const EuclidRow<kWords>& b) {
  return {Combine<true>(u, a.remainder, v, b.remainder),
          Combine<false>(u, a.cofactor, v, b.cofactor), a.negative};
}

// Takes the steps that the top 63 bits decide. False if there are none.
//
// If bits were cut off, no remainder is taken below 2^32. Then no multiplier reaches 2^31, so what
// was cut off changes a remainder by less than half. The last quotient may be one too small.
template <int kWords>
bool StepByTopWordsVartime(EuclidRows<kWords>& rows, int bits) {
  const auto& [x, y] = rows;
  const int cut = std::max(0, x.remainder.BitLengthVartime() - 63);
  const uint64_t least = cut > 0 ? uint64_t{1} << 32 : 0;
  const uint64_t goal = std::max(least, uint64_t{1} << std::max(0, bits - cut));
  // The value is u x - v y, or its negative.
  struct Short {
    uint64_t value, u, v;
  };
  Short p = {x.remainder.Bits(cut, 63), 1, 0};
  Short q = {y.remainder.Bits(cut, 63), 0, 1};
  int steps = 0;
  for (; q.value >= goal; ++steps) {
    const uint64_t quotient = p.value / q.value;
    const Short next = {p.value % q.value, p.u + quotient * q.u, p.v + quotient * q.v};
    if (next.value < least) break;
    p = std::exchange(q, next);
  }
  if (steps == 0) return false;
  rows = steps % 2 == 0
             ? EuclidRows<kWords>{Difference(p.u, x, p.v, y), Difference(q.v, y, q.u, x)}
             : EuclidRows<kWords>{Difference(p.v, y, p.u, x), Difference(q.u, x, q.v, y)};
  return true;
}

}  // namespace euclid

// Runs until the smaller remainder is below 2^bits. Neither cofactor then exceeds the modulus over
// 2^(bits - 1), and the smaller row's is not 0. In: k below the modulus, and 2^bits too.
template <int kWords>
ECSM_NOINLINE EuclidRows<kWords> EuclidVartime(const Uint<kWords>& modulus, const Uint<kWords>& k,
                                               int bits) {
  EuclidRows<kWords> rows = {{modulus, {}, true}, {k, Uint<kWords>::Of(1), false}};
  auto& [x, y] = rows;
  while (y.remainder.BitLengthVartime() > bits) {
    if (!euclid::StepByTopWordsVartime(rows, bits)) {  // Then one bit of the quotient.
      const int shift =
          std::max(0, x.remainder.BitLengthVartime() - y.remainder.BitLengthVartime() - 1);
      x.remainder.Subtract(y.remainder << shift);
      x.cofactor.Add(y.cofactor << shift);
    }
    if (IsSetVartime(x.remainder.IsBelow(y.remainder))) std::swap(x, y);
  }
  return rows;
}

// 1 / k modulo a prime, for 0 < k < prime.
template <int kWords>
Uint<kWords> InvertModuloVartime(const Uint<kWords>& k, const Uint<kWords>& prime) {
  const EuclidRow<kWords> one = EuclidVartime(prime, k, 1).smaller;
  return one.negative ? prime - one.cofactor : one.cofactor;
}

}  // namespace ecsm::inline ECSM_TARGET
