// One element modulo 2^521 - 1 in nine signed limbs of 58 bits, for lazy.h.
//
// The limbs span 522 bits, so what passes the top comes back in doubled. The limbs of a tight
// element are within 2^13 of [0, 2^58).
#pragma once

#include "field/lazy.h"
#include "field/moduli.h"
#include "field/wide_word.h"

namespace ecsm::inline ECSM_TARGET {

class MersenneLimbs {
  static constexpr int kCount = 9;
  static constexpr int kLimbBits = 58;
  static constexpr uint64_t kLimbMask = (uint64_t{1} << kLimbBits) - 1;

 public:
  using Modulus = P521Prime;
  using Lanes = OneLane;
  using Limbs = std::array<uint64_t, kCount>;
  using Words = OneLane::Integer<kCount>;

  // Twice a difference of limbs must fit a signed word, and 17 products of limbs two words.
  static constexpr bool CanMultiply(Excess x, Excess y) {
    const int a = x.plus + x.minus;
    const int b = y.plus + y.minus;
    return a < 16 && b < 16 && a * b <= 100;
  }
  static constexpr bool CanSquare(Excess x) { return CanMultiply(x, x); }

  static consteval Limbs Constant(const Uint<kCount>& x) { return FromWords(x.words); }

  static constexpr Limbs FromWords(const Words& words) {
    Limbs limbs;
    ECSM_UNROLL
    for (int i = 0; i < kCount; ++i) limbs[i] = ExtractBits(words, i * kLimbBits, kLimbBits);
    return limbs;
  }

  static ECSM_NOINLINE Words ToWords(Limbs a) {
    // The first round carries out -1 to 2, the second -1 to 1, and the third nothing.
    uint64_t carry = 0;
    for (int round = 0; round < 3; ++round) {
      ECSM_UNROLL
      for (int i = 0; i < kCount; ++i) {
        const int bits = i + 1 < kCount ? kLimbBits : kLimbBits - 1;
        const uint64_t limb = a[i] + carry;
        a[i] = limb & ((uint64_t{1} << bits) - 1);
        carry = ShiftSigned(limb, bits);
      }
    }
    Uint<kCount> value{};
    ECSM_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const int index = i * kLimbBits / 64;
      const int shift = i * kLimbBits % 64;
      value[index] |= a[i] << shift;
      if (shift + kLimbBits > 64) value[index + 1] |= a[i] >> (64 - shift);
    }
    return Select((value ^ Modulus::kValue).IsZero(), Uint<kCount>{}, value).words;
  }

  static Mask IsZero(const Limbs& a) { return Uint<kCount>{ToWords(a)}.IsZero(); }

  template <int kPlus, int kMinus>
  static ECSM_INLINE const Limbs& Operand(const Limbs& a) {
    return a;
  }

  // Granger and Scott (2015): a[i] b[j] + a[j] b[i] is a product of differences, plus a[i] b[i] and
  // a[j] b[j]. Column k has a[i] b[i] once if i <= k, and twice if not.
  static ECSM_NOINLINE Limbs Mul(const Limbs& a, const Limbs& b) {
    WideWord diagonal[kCount];
    WideWord window = diagonal[0] = WideWord::Product(a[0], b[0]);
    ECSM_UNROLL
    for (int i = 1; i < kCount; ++i) {
      diagonal[i] = WideWord::Product(a[i], b[i]);
      window = window + diagonal[i];
    }
    window = window + window;
    return CarryColumns(diagonal, [&](auto k) ECSM_INLINE_LAMBDA {
      WideWord sum = window = window - diagonal[k];
      EachPair(k, [&](int i, int j) ECSM_INLINE_LAMBDA {
        sum = sum + WideWord::Product(a[j] - a[i], (b[i] - b[j]) << (i > k ? 1 : 0));
      });
      return sum;
    });
  }

  static ECSM_NOINLINE Limbs Square(const Limbs& a) {
    Limbs twice;
    ECSM_UNROLL
    for (int i = 1; i < kCount; ++i) twice[i] = 2 * a[i];
    return CarryColumns(twice, [&](auto k) ECSM_INLINE_LAMBDA {
      constexpr int kMiddle = (k % 2 == 0 ? k : k + kCount) / 2;
      WideWord sum = WideWord::Product((kMiddle > k ? twice : a)[kMiddle], a[kMiddle]);
      EachPair(k, [&](int i, int j) ECSM_INLINE_LAMBDA {
        sum = sum + WideWord::Product((i > k ? twice : a)[i], twice[j]);
      });
      return sum;
    });
  }

  static ECSM_INLINE Limbs Tighten(const Limbs& a) {
    Limbs tight;
    ECSM_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const uint64_t carry = ShiftSigned(a[(i + kCount - 1) % kCount], kLimbBits);
      tight[i] = (a[i] & kLimbMask) + (i == 0 ? 2 * carry : carry);
    }
    Check(tight);
    return tight;
  }

  // A rotation: one half is 2^520.
  static ECSM_INLINE Limbs Half(const Limbs& a) {
    Limbs half;
    ECSM_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const int place = i + 1 < kCount ? kLimbBits - 1 : kLimbBits - 2;
      half[i] = ShiftSigned(a[i], 1) + ((a[(i + 1) % kCount] & 1) << place);
    }
    return half;
  }

 private:
  // Checked builds assert that a result is tight. They branch on secrets, so they never ship.
  static ECSM_INLINE void Check([[maybe_unused]] const Limbs& a) {
#if defined(ECSM_CHECK_BOUNDS)
    constexpr uint64_t kSlack = 1 << 13;
    for (const uint64_t limb : a) {
      if (limb + kSlack > kLimbMask + 2 * kSlack) __builtin_trap();
    }
#endif
  }

  static ECSM_INLINE uint64_t ShiftSigned(uint64_t a, int bits) {
    return static_cast<uint64_t>(static_cast<int64_t>(a) >> bits);
  }

  // Calls visit(i, j) for the i < j that add up to k, or to k + 9 if i > k.
  static ECSM_INLINE void EachPair(auto k, const auto& visit) {
    Unroll<kCount>([&](auto i) ECSM_INLINE_LAMBDA {
      constexpr int j = (decltype(k)::value + kCount - i) % kCount;
      if constexpr (i < j) visit(i, j);
    });
  }

  // The tight element whose columns are column(0), column(1) and so on.
  static ECSM_INLINE Limbs CarryColumns(const auto& scratch, const auto& column) {
    Limbs result;
    WideWord carry{};
    Unroll<kCount>([&](auto k) ECSM_INLINE_LAMBDA {
      // Makes each column read its operands from memory. Holding them would spill its sums.
      asm volatile("" : : "r"(&scratch) : "memory");
      const WideWord sum = k == 0 ? column(k) : column(k) + carry;
      result[k] = sum.low & kLimbMask;
      carry = sum >> kLimbBits;
    });
    const WideWord lowest = carry + carry + WideWord{result[0], 0};
    result[0] = lowest.low & kLimbMask;
    result[1] += (lowest >> kLimbBits).low;
    Check(result);
    return result;
  }
};

// More would overflow a signed limb.
template <>
inline constexpr int kMostTerms<MersenneLimbs> = 31;

}  // namespace ecsm::inline ECSM_TARGET
