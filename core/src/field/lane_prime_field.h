// One element modulo a sparse prime in each lane of a vector, in Montgomery's form.
//
// Limb i of every lane shares vector i. A tight element has a value in [0, 3p) and limbs in
// [0, 2^kLimbBits). Simd is Avx2Lanes or IfmaLanes.
#pragma once

#include <algorithm>
#include <array>

#include "field/ifma_montgomery.h"
#include "field/lazy.h"
#include "field/moduli.h"

namespace ecsm::inline ECSM_TARGET {

template <typename ModulusType, typename Simd>
class LaneLimbs {
  using Word = typename Simd::Word;
  static constexpr auto kP = ModulusType::kValue;
  static constexpr int kBits = kP.BitLengthVartime();
  static constexpr int kWords = WordsFor(kBits);
  static constexpr int kLimbBits = Simd::LimbBits(kBits);
  static constexpr int kCount = (kBits + 4 + kLimbBits - 1) / kLimbBits;
  static constexpr uint64_t kLimbMask = (uint64_t{1} << kLimbBits) - 1;
  // The radix R = 2^(kCount kLimbBits) is at least this many times p.
  static constexpr int kHeadroom = 1 << std::min(kCount * kLimbBits - kBits, 20);
  using Words = typename Simd::template Integer<kWords>;
  static constexpr bool kIfma = std::is_same_v<Simd, IfmaLanes>;
  // P-521's reduction costs less than storing a whole product.
  static constexpr bool kSharesReductions = !kIfma && kBits != 521;

 public:
  using Modulus = ModulusType;
  using Lanes = Simd;
  using Limbs = std::array<Word, kCount>;
  using Ifma = IfmaMontgomery<Modulus, kCount, Simd>;

  // Operands below 3a p and 3b p have a product below 9ab p^2, and reduction adds less than p to
  // its quotient by R. With signed operands, another p is added to make it positive.
  static constexpr bool CanMultiply(Excess x, Excess y, bool square = false) {
    const int a = Simd::Magnitude(x);
    const int b = Simd::Magnitude(y);
    return 9 * a * b <= (Simd::kSignedOperands ? 1 : 2) * kHeadroom &&
           3 * std::max(a, b) <= kHeadroom && Simd::LimbsFit(kCount, kLimbBits, a, b, square);
  }
  static constexpr bool CanSquare(Excess x) { return CanMultiply(x, x, true); }

  static consteval Limbs Constant(const Uint<kWords>& x) {
    return Spread(ShiftModulo(x, kCount * kLimbBits, kP));
  }

  // The same, in one lane.
  static consteval std::array<uint64_t, kCount> ConstantLimbs(const Uint<kWords>& x) {
    const Uint<kWords> scaled = ShiftModulo(x, kCount * kLimbBits, kP);
    std::array<uint64_t, kCount> limbs{};
    for (int i = 0; i < kCount; ++i) limbs[i] = scaled.Bits(i * kLimbBits, kLimbBits);
    return limbs;
  }

  static Limbs FromWords(const Words& words) {
    static constexpr Limbs kRadix =
        Constant(ShiftModulo(Uint<kWords>::Of(1), kCount * kLimbBits, kP));
    Limbs plain;
    ECSM_UNROLL
    for (int i = 0; i < kCount; ++i) plain[i] = ExtractBits(words, i * kLimbBits, kLimbBits);
    return Mul(plain, kRadix);
  }

  static ECSM_NOINLINE Words ToWords(const Limbs& a) {
    static constexpr Limbs kPlainOne = Spread(Uint<kWords>::Of(1));
    return ToWordsScaled(Mul(a, kPlainOne));
  }

  // The value times a constant that is not 0, which saves converting it.
  static ECSM_NOINLINE Words ToWordsScaled(const Limbs& a) {
    const Limbs plain = Canonical(a);
    Words words{};
    ECSM_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const int index = i * kLimbBits / 64;
      const int shift = i * kLimbBits % 64;
      if (index < kWords) words[index] |= plain[i] << shift;
      if (shift + kLimbBits > 64 && index + 1 < kWords)
        words[index + 1] |= plain[i] >> (64 - shift);
    }
    return words;
  }

  // A tight zero is 0, p or 2p, and a tight value has only one form in limbs.
  static ECSM_NOINLINE typename Simd::Mask IsZero(const Limbs& a) {
    Word zero{};
    Unroll<3>([&](auto multiple) ECSM_INLINE_LAMBDA {
      Word difference{};
      ECSM_UNROLL
      for (int i = 0; i < kCount; ++i) difference |= a[i] ^ kMultiple<multiple>[i];
      zero |= Simd::Mask::IsZero(difference).bits();
    });
    return Simd::Mask::FromBits(zero);
  }

  // What Mul and Square can take for a sum that CanMultiply allows.
  template <int kPlus, int kMinus>
  static ECSM_INLINE decltype(auto) Operand(const Limbs& a) {
    if constexpr (Simd::kSignedOperands || (kPlus == 1 && kMinus == 0)) {
      return a;
    } else {
      Limbs positive = a;
      ECSM_UNROLL
      for (int i = 0; i < kCount; ++i) positive[i] += kMultiple<3 * kMinus>[i];
      return Carry(positive);
    }
  }

  static ECSM_NOINLINE Limbs Mul(const Limbs& a, const Limbs& b) {
    if constexpr (kIfma) {
      return Checked(Carry(Ifma::Mul(a, b)));
    } else {
      Word t[2 * kCount];
      Simd::template Product<kCount>(t, a.data(), b.data());
      return Reduce(t);
    }
  }

  static ECSM_NOINLINE Limbs Square(const Limbs& a) {
    if constexpr (kIfma) {
      return Checked(Carry(Ifma::Square(a)));
    } else {
      Word t[2 * kCount];
      Simd::template Square<kCount>(t, a.data());
      return Reduce(t);
    }
  }

  // The same without the carries.
  static ECSM_NOINLINE Limbs LooseMul(const Limbs& a, const Limbs& b)
    requires kIfma
  {
    return Ifma::Mul(a, b);
  }
  static ECSM_NOINLINE Limbs LooseSquare(const Limbs& a)
    requires kIfma
  {
    return Ifma::Square(a);
  }

  // Products before their reduction, so that the difference of two needs only one.
  struct Columns {
    Word t[2 * kCount];
  };
  static ECSM_NOINLINE Columns WideMul(const Limbs& a, const Limbs& b)
    requires kSharesReductions
  {
    Columns product;
    Simd::template Product<kCount>(product.t, a.data(), b.data());
    return product;
  }
  static ECSM_NOINLINE Columns WideSquare(const Limbs& a)
    requires kSharesReductions
  {
    Columns square;
    Simd::template Square<kCount>(square.t, a.data());
    return square;
  }

  // In: factors of magnitude 1, here and in `less`. The bounds are then those of one product with a
  // factor of magnitude 2.
  static ECSM_NOINLINE Limbs MulLess(const Limbs& a, const Limbs& b, const Columns& less)
    requires kSharesReductions
  {
    static_assert(CanMultiply({1, 0}, {2, 0}));
    Word t[2 * kCount];
    Simd::template Product<kCount>(t, a.data(), b.data());
    ECSM_UNROLL
    for (int i = 0; i < 2 * kCount; ++i) t[i] -= less.t[i];
    return Reduce(t);
  }

  // Subtracts (q - 1) p, where q is the value's quotient by 2^kBits as the top two limbs tell it.
  // The lower limbs and 2^kBits - p are both under 2^-20 of p, so the result is near [p, 2p].
  static ECSM_NOINLINE Limbs Tighten(const Limbs& loose) { return TightenInline(loose); }
  static ECSM_INLINE Limbs TightenInline(Limbs a) {
    a[kCount - 1] += ShiftSigned(a[kCount - 2], kLimbBits);
    a[kCount - 2] &= kLimbMask;
    const Word q = ShiftSigned(a[kCount - 1], kBits - (kCount - 1) * kLimbBits) - 1;
    Unroll<Modulus::kTerms.size()>([&](auto j) ECSM_INLINE_LAMBDA {
      constexpr Term kTerm = Modulus::kTerms[j];
      Word& limb = a[kTerm.exponent / kLimbBits];
      const Word part = q << (kTerm.exponent % kLimbBits);
      limb = kTerm.sign > 0 ? limb - part : limb + part;
    });
    return Checked(Carry(a));
  }

  // In: a product. Out: a value below 2p, and limbs at most 1.5 times as large.
  static ECSM_INLINE Limbs Half(const Limbs& a) {
    const Word odd = Simd::Mask::FromLowBit(a[0]).bits();
    Limbs half;
    ECSM_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const Word even = a[i] + (odd & kMultiple<1>[i]);
      half[i] = kIfma ? ShiftSigned(even, 1) : even >> 1;
      if (i > 0) half[i - 1] += (even & 1) << (kLimbBits - 1);
    }
    return half;
  }

 private:
  // The limbs of kFactor p.
  template <int kFactor>
  static constexpr auto kMultiple = [] {
    using Wide = Uint<kWords + 1>;
    const Wide multiple = Wide::From(kP.words) * Wide::Of(kFactor);
    std::array<uint64_t, kCount> limbs{};
    for (int i = 0; i < kCount; ++i) limbs[i] = multiple.Bits(i * kLimbBits, kLimbBits);
    return limbs;
  }();

  static consteval Limbs Spread(const Uint<kWords>& x) {
    return [&]<int... kLimb>(std::integer_sequence<int, kLimb...>) {
      return Limbs{Simd::Broadcast(x.Bits(kLimb * kLimbBits, kLimbBits))...};
    }(std::make_integer_sequence<int, kCount>());
  }

  // What column i of `count` must have added for Simd::ShiftColumn to carry out of it.
  static constexpr uint64_t Bias(int i, int count) {
    return (i + 1 < count ? Simd::kColumnBias : 0) - (i > 0 ? Simd::kColumnBias >> kLimbBits : 0);
  }

  static ECSM_INLINE Word ShiftSigned(Word a, int bits) {
    return Simd::ShiftColumn(a + Simd::kColumnBias, bits) - (Simd::kColumnBias >> bits);
  }

  // The same value with all limbs but the top one in [0, 2^kLimbBits).
  static ECSM_INLINE Limbs Carry(const Limbs& a) {
    Limbs carried;
    Word carry{};
    ECSM_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const Word column = Opaque(a[i] + Bias(i, kCount)) + carry;
      carried[i] = i + 1 < kCount ? column & kLimbMask : column;
      carry = Simd::ShiftColumn(column, kLimbBits);
    }
    return carried;
  }

  static Limbs Canonical(Limbs a) {
    for (int round = 0; round < 2; ++round) {
      Limbs less;
      ECSM_UNROLL
      for (int i = 0; i < kCount; ++i) less[i] = a[i] - kMultiple<1>[i];
      less = Carry(less);
      a = Select(Simd::Mask::FromSignBit(less[kCount - 1]), a, less);
    }
    return a;
  }

  // Montgomery's reduction of the columns t. Each multiple of p is a few shifts.
  static ECSM_INLINE Limbs Reduce(Word* t) {
    constexpr uint64_t kFactor = -InverseModWord(kP[0]) & kLimbMask;
    Limbs result;
    Word carry{};
    Unroll<2 * kCount>([&](auto i) ECSM_INLINE_LAMBDA {
      constexpr bool kAddP = Simd::kSignedOperands && i >= kCount;
      constexpr uint64_t kOffset = Bias(i, 2 * kCount) + (kAddP ? kMultiple<1>[i % kCount] : 0);
      t[i] = Opaque(t[i] + kOffset) + carry;
      if constexpr (i < kCount) {
        const Word m = (kFactor == 1           ? t[i]
                        : kFactor == kLimbMask ? -t[i]
                                               : Simd::MulLow(t[i], kFactor)) &
                       kLimbMask;
        Unroll<Modulus::kTerms.size()>([&](auto j) ECSM_INLINE_LAMBDA {
          constexpr Term kTerm = Modulus::kTerms[j];
          // When m is the column's own low bits, the carry drops them without being told.
          if constexpr (kFactor != 1 || kTerm.exponent != 0) {
            Simd::AddShifted(t + i + kTerm.exponent / kLimbBits, m, kTerm.sign,
                             kTerm.exponent % kLimbBits);
          }
        });
      } else {
        result[i - kCount] = i + 1 < 2 * kCount ? t[i] & kLimbMask : t[i];
      }
      carry = Simd::ShiftColumn(t[i], kLimbBits);
    });
    return Checked(result);
  }

  // Checked builds assert that a result is tight. They branch on secrets, so they never ship.
  static ECSM_INLINE const Limbs& Checked(const Limbs& a) {
#if defined(ECSM_CHECK_BOUNDS)
    for (int lane = 0; lane < Simd::kCount; ++lane) {
      int64_t borrow = 0;
      for (int i = 0; i < kCount; ++i) {
        if (a[i][lane] > kLimbMask) __builtin_trap();
        borrow = (borrow + static_cast<int64_t>(a[i][lane] - kMultiple<3>[i])) >> kLimbBits;
      }
      if (borrow == 0) __builtin_trap();
    }
#endif
    return a;
  }
};

template <typename Modulus, typename Simd>
using LanePrimeField = Lazy<LaneLimbs<Modulus, Simd>>;

}  // namespace ecsm::inline ECSM_TARGET
