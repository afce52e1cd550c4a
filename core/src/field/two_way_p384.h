// The P-384 field of Faz-Hernandez and Lopez (2016): 14 signed limbs of 28 bits, and two products
// at a time, one in each half of the AVX2 registers.
//
// Vector i holds limbs i and i + 7. A tight element has limbs of magnitude at most 2^28 + 2^25, and
// may be negative or exceed p.
#pragma once

#include <immintrin.h>

#include <array>

#include "field/lazy.h"
#include "field/moduli.h"

namespace ecsm::inline ECSM_TARGET {

class TwoWayLimbs {
  static constexpr int kVectors = 7;
  static constexpr int kLimbBits = 28;
  static constexpr uint64_t kLimbMask = (uint64_t{1} << kLimbBits) - 1;
  using Int = Uint<6>;
  using Pair = std::array<Vector256, kVectors>;

 public:
  using Modulus = P384Prime;
  using Lanes = OneLane;
  using Limbs = std::array<Vector128, kVectors>;

  // Sums of two fit: the limbs of pi^i(a) stay below 2^30.2, and a column below 2^63.
  static constexpr bool CanMultiply(Excess a, Excess b) {
    return a.plus + a.minus <= 2 && b.plus + b.minus <= 2;
  }
  static constexpr bool CanSquare(Excess a) { return CanMultiply(a, a); }
  template <int kPlus, int kMinus>
  static ECSM_INLINE const Limbs& Operand(const Limbs& a) {
    return a;
  }

  static constexpr Limbs Constant(const Int& x) {
    Limbs limbs{};
    for (int i = 0; i < kVectors; ++i) {
      limbs[i] = Vector128{x.Bits(i * kLimbBits, kLimbBits),
                           x.Bits((i + kVectors) * kLimbBits, kLimbBits)};
    }
    return limbs;
  }
  static Limbs FromWords(const std::array<uint64_t, 6>& words) { return Constant(Int{words}); }

  static ECSM_NOINLINE std::array<uint64_t, 6> ToWords(const Limbs& a) {
    using Wide = Uint<7>;
    constexpr Wide kP = Wide::From(Modulus::kValue.words);
    Wide value{};
    for (int i = 2 * kVectors - 1; i >= 0; --i) {
      const uint64_t limb = a[i % kVectors][i / kVectors];
      value = (value << kLimbBits) + Wide::Of(limb) - (Wide::Of(limb >> 63) << 64);
    }
    value = value + (kP << 10);  // Positive, since the magnitude was below 2^393.
    value = value - Wide::Of(value[6]) * kP;
    return Int::From(value.ReducedOnce(kP).words).words;
  }

  static Mask IsZero(const Limbs& a) { return Int{ToWords(a)}.IsZero(); }

  // In: limbs below 2^35.
  static ECSM_INLINE Limbs Tighten(const Limbs& loose) {
    Limbs a = loose;
    CarryOnce(a);
    Check(a);
    return a;
  }

  static ECSM_NOINLINE void MulPair(const Limbs& a, const Limbs& b, const Limbs& c, const Limbs& d,
                                    Limbs& ab, Limbs& cd) {
    Pair shifted;  // pi^i of a and c. Only the low 32 bits of each word count.
    Pair factors;
    ECSM_UNROLL
    for (int j = 0; j < kVectors; ++j) {
      shifted[j] = __builtin_shufflevector(a[j], c[j], 0, 1, 2, 3);
      factors[j] = __builtin_shufflevector(b[j], d[j], 0, 1, 2, 3);
    }
    Pair sum{};
    Unroll<2 * kVectors>([&](auto i) ECSM_INLINE_LAMBDA {
      constexpr int kHalf = i / kVectors;
      const Vector256& both = factors[i % kVectors];
      const auto factor =
          __m256i(__builtin_shufflevector(both, both, kHalf, kHalf, 2 + kHalf, 2 + kHalf));
      ECSM_UNROLL
      for (int j = 0; j < kVectors; ++j) {
        sum[j] = Opaque(sum[j] + Vector256(_mm256_mul_epi32(__m256i(shifted[j]), factor)));
      }
      if constexpr (i + 1 < 2 * kVectors) Pi(shifted);
    });
    CarryWide(sum);
    CarryOnce(sum);
    ECSM_UNROLL
    for (int j = 0; j < kVectors; ++j) {
      ab[j] = __builtin_shufflevector(sum[j], sum[j], 0, 1);
      cd[j] = __builtin_shufflevector(sum[j], sum[j], 2, 3);
    }
    Check(ab);
    Check(cd);
  }

  static Limbs Mul(const Limbs& a, const Limbs& b) {
    Limbs product;
    MulPair(a, b, a, b, product, product);
    return product;
  }
  static Limbs Square(const Limbs& a) { return Mul(a, a); }

 private:
  // Checked builds assert that a result is tight. They branch on secrets, so they never ship.
  static ECSM_INLINE void Check([[maybe_unused]] const Limbs& a) {
#if defined(ECSM_CHECK_BOUNDS)
    constexpr uint64_t kMost = (1 << kLimbBits) + (1 << 25);
    for (const Vector128& two : a) {
      if (two[0] + kMost > 2 * kMost || two[1] + kMost > 2 * kMost) __builtin_trap();
    }
#endif
  }

  // Each element's low word moved up, and its high word moved down, with zeros coming in.
  static ECSM_INLINE Vector128 Up(Vector128 v) { return Vector128(_mm_bslli_si128(__m128i(v), 8)); }
  static ECSM_INLINE Vector128 Down(Vector128 v) {
    return Vector128(_mm_bsrli_si128(__m128i(v), 8));
  }
  static ECSM_INLINE Vector256 Up(Vector256 v) {
    return Vector256(_mm256_bslli_epi128(__m256i(v), 8));
  }
  static ECSM_INLINE Vector256 Down(Vector256 v) {
    return Vector256(_mm256_bsrli_epi128(__m256i(v), 8));
  }

  // An arithmetic shift, which AVX2 lacks on 64 bits.
  template <typename Vector>
  static ECSM_INLINE Vector ShiftSigned(Vector v, int bits) {
    constexpr uint64_t kSign = uint64_t{1} << 63;
    return ((v ^ kSign) >> bits) - (kSign >> bits);
  }

  // Adds top 2^392 = top (2^136 + 2^104 - 2^40 + 2^8), cut to fit the limbs.
  static ECSM_INLINE void FoldTop(Pair& a, Vector256 top, const auto& shift_right) {
    a[0] += (top & 0xfffff) << 8;
    a[1] += shift_right(top, 20) - ((top & 0xffff) << 12);
    a[2] -= shift_right(top, 16);
    a[3] += (top & 0xff) << 20;
    a[4] += shift_right(top, 8) + ((top & 0xf) << 24);
    a[5] += shift_right(top, 4);
  }

  // Multiplies by 2^28 modulo p.
  static ECSM_INLINE void Pi(Pair& a) {
    const Vector256 last = a[kVectors - 1];
    ECSM_UNROLL
    for (int j = kVectors - 1; j > 0; --j) a[j] = a[j - 1];
    a[0] = Up(last);
    FoldTop(a, Down(last), [](Vector256 v, int bits) ECSM_INLINE_LAMBDA {
      return Vector256(_mm256_srai_epi32(__m256i(v), bits));
    });
  }

  // Leaves the low 28 bits of each limb, and returns what overflows limbs 6 and 13.
  template <typename Vector>
  static ECSM_INLINE Vector Propagate(std::array<Vector, kVectors>& a) {
    Vector carry{};
    ECSM_UNROLL
    for (Vector& limb : a) {
      limb += carry;
      carry = ShiftSigned(limb, kLimbBits);
      limb &= kLimbMask;
    }
    return carry;
  }

  // From limbs below 2^63 to limbs below 2^35.1.
  static ECSM_INLINE void CarryWide(Pair& a) {
    const Vector256 carry = Propagate(a);
    a[0] += Up(carry);
    FoldTop(a, Down(carry), ShiftSigned<Vector256>);
  }

  // From limbs below 2^36 to tight ones, all limbs at once: each keeps its low 28 bits and gains
  // a carry below 2^9 from its neighbour.
  template <typename Vector>
  static ECSM_INLINE void CarryOnce(std::array<Vector, kVectors>& a) {
    const Vector last = ShiftSigned(a[kVectors - 1], kLimbBits);
    const Vector top = Down(last);
    a[kVectors - 1] &= kLimbMask;
    a[0] += Up(last) + (top << 8);
    a[1] -= top << 12;
    a[3] += top << 20;
    a[4] += top << 24;
    ECSM_UNROLL
    for (int j = kVectors - 2; j >= 0; --j) {
      a[j + 1] += ShiftSigned(a[j], kLimbBits);
      a[j] &= kLimbMask;
    }
  }
};

using TwoWayP384Field = Lazy<TwoWayLimbs>;

// Carries an operand only if it has to.
template <int kPlus, int kMinus>
ECSM_INLINE decltype(auto) FitTwoWay(const Lazy<TwoWayLimbs, kPlus, kMinus>& a) {
  if constexpr (TwoWayLimbs::CanSquare({kPlus, kMinus})) {
    return a;
  } else {
    return TwoWayP384Field(a);
  }
}

template <int kA, int kB, int kC, int kD, int kE, int kF, int kG, int kH>
ECSM_INLINE auto MulPair(const Lazy<TwoWayLimbs, kA, kB>& a, const Lazy<TwoWayLimbs, kC, kD>& b,
                         const Lazy<TwoWayLimbs, kE, kF>& c, const Lazy<TwoWayLimbs, kG, kH>& d) {
  struct {
    TwoWayP384Field first, second;
  } products;
  TwoWayLimbs::MulPair(FitTwoWay(a).limbs, FitTwoWay(b).limbs, FitTwoWay(c).limbs,
                       FitTwoWay(d).limbs, products.first.limbs, products.second.limbs);
  return products;
}

}  // namespace ecsm::inline ECSM_TARGET
