// One element modulo a pseudo-Mersenne prime of 255 or 256 bits in each of the eight IFMA lanes.
//
// Five limbs weigh 2^(52 i) each. A tight element has limbs in [0, 2^56), the top one below
// 2^kTopBits, so its value is below 2^kBits + 2^213. A product is thus tight with no carry at all.
// Carries wait until an element becomes an operand, and need no masks then, since the multiplier
// ignores a limb's bits above the 52nd.
#pragma once

#include <array>

#include "field/folded_moduli.h"
#include "field/lazy.h"
#include "field/simd_ifma.h"

namespace ecsm::inline ECSM_TARGET {

template <typename ModulusType>
class FoldedIfmaLimbs {
  using Simd = IfmaLanes;
  using Word = Simd::Word;
  using Words = Simd::Integer<4>;
  static constexpr int kBits = ModulusType::kValue.BitLengthVartime();
  static constexpr int kTopBits = kBits - 4 * 52;
  static constexpr uint64_t kFold = kFoldOf<ModulusType>;
  static constexpr uint64_t kLimbMask = (uint64_t{1} << 52) - 1;
  static constexpr uint64_t kTopMask = (uint64_t{1} << kTopBits) - 1;

 public:
  using Modulus = ModulusType;
  using Lanes = Simd;
  using Limbs = std::array<Word, 5>;

  // An operand, with the multiple of p that makes it positive, must be below 2^260.
  static constexpr bool CanSquare(Excess x) { return x.plus + x.minus + 1 < 1 << (260 - kBits); }
  static constexpr bool CanMultiply(Excess x, Excess y) { return CanSquare(x) && CanSquare(y); }

  static consteval Limbs Constant(const Uint<4>& x) {
    const auto limb = [&](int i) { return Simd::Broadcast(x.Bits(52 * i, 52)); };
    return {limb(0), limb(1), limb(2), limb(3), limb(4)};
  }

  // In: below 2^kBits.
  static Limbs FromWords(const Words& words) {
    Limbs a;
    ECSM_UNROLL
    for (int i = 0; i < 5; ++i) a[i] = ExtractBits(words, 52 * i, 52);
    return a;
  }

  // A tight value is below 2p, so it is reduced unless taking p away leaves it positive.
  static ECSM_NOINLINE Words ToWords(const Limbs& a) {
    const Limbs less = Carry(PlusMultiple(a, -1));
    const Limbs reduced = Masked(Select(Simd::Mask::FromSignBit(less[4]), Carry(a), less));
    Words words;
    ECSM_UNROLL
    for (int i = 0; i < 4; ++i) words[i] = reduced[i] >> (12 * i) | reduced[i + 1] << (52 - 12 * i);
    return words;
  }

  static Simd::Mask IsZero(const Limbs& a) {
    const Words words = ToWords(a);
    return Simd::Mask::IsZero(words[0] | words[1] | words[2] | words[3]);
  }

  // Out: the value is in the low 52 bits of the limbs.
  template <int kPlus, int kMinus>
  static ECSM_INLINE Limbs Operand(const Limbs& a) {
    return Carry(PlusMultiple(a, kMinus > 0 ? kMinus + 1 : 0));
  }

  static ECSM_INLINE Limbs Mul(const Limbs& a, const Limbs& b) {
    if constexpr (kInlineProducts) return MulInline(a, b);
    return MulCall(a, b);
  }

  static ECSM_INLINE Limbs Square(const Limbs& a) {
    if constexpr (kInlineProducts) return SquareInline(a);
    return SquareCall(a);
  }

  // In: an operand, and factor < 2^32.
  static ECSM_INLINE Limbs MulSmall(const Limbs& a, uint64_t factor) {
    Word t[5] = {};
    return AddRowAndFold(t, a.data(), factor);
  }

  // In: a sum of up to 64 tight elements, whose limbs are within 2^62 of zero.
  static ECSM_INLINE Limbs Tighten(const Limbs& loose) {
    Limbs a = Masked(Carry(PlusMultiple(loose, 65)));
    a[0] = Simd::AddLow(a[0], a[4] >> kTopBits, Word{} + kFold);
    a[4] &= kTopMask;
    return Checked(a);
  }

  // In: tight. Out: within the bounds of a sum of two tight elements.
  static ECSM_INLINE Limbs Half(const Limbs& a) {
    const Word odd = Simd::Mask::FromLowBit(a[0]).bits();
    Limbs half;
    ECSM_UNROLL
    for (int i = 0; i < 5; ++i) {
      const Word even = a[i] + (odd & Modulus::kValue.Bits(52 * i, 52));
      half[i] = even >> 1;
      if (i > 0) half[i - 1] += (even & 1) << 51;
    }
    return half;
  }

 private:
#if defined(__AVX512IFMA__)
  static constexpr bool kInlineProducts = kBits == 255;
#else
  static constexpr bool kInlineProducts = false;
#endif

  // a + multiple p. Limbs may turn negative.
  static ECSM_INLINE Limbs PlusMultiple(Limbs a, int multiple) {
    a[0] -= static_cast<uint64_t>(multiple) * kFold;
    a[4] += static_cast<uint64_t>(multiple) << kTopBits;
    return a;
  }

  // Adds each limb's excess to the next, and leaves it in place too.
  static ECSM_INLINE Limbs Carry(Limbs a) {
    ECSM_UNROLL
    for (int i = 1; i < 5; ++i) a[i] += Simd::ShiftColumn(a[i - 1], 52);
    return a;
  }

  static ECSM_INLINE Limbs Masked(Limbs a) {
    ECSM_UNROLL
    for (int i = 0; i < 4; ++i) a[i] &= kLimbMask;
    return a;
  }

  // The columns t[0..5) plus factor times the operand a, for factor < 2^37. Each column gains at
  // most two terms, and the lowest two a third.
  static ECSM_INLINE Limbs AddRowAndFold(const Word* t, const Word* a, uint64_t factor) {
    const Word by = Word{} + factor;
    Limbs sum;
    ECSM_UNROLL
    for (int i = 0; i < 5; ++i) {
      sum[i] = Simd::AddLow(i > 0 ? Simd::AddHigh(t[i], a[i - 1], by) : t[i], a[i], by);
    }
    const Word above = (Simd::AddHigh(Word{}, a[4], by) << (52 - kTopBits)) + (sum[4] >> kTopBits);
    sum[4] &= kTopMask;
    // `above` is below 2^42, so a c of up to ten bits gives no high half.
    sum[0] = Simd::AddLow(sum[0], above, Word{} + kFold);
    if constexpr (kFold >= 1 << 10) sum[1] = Simd::AddHigh(sum[1], above, Word{} + kFold);
    return Checked(sum);
  }

  // The product is below 2^520, so its high half is an operand once it is carried. The low columns
  // have up to nine terms of 52 bits.
  static ECSM_INLINE Limbs Reduce(const Word* t) {
    const Limbs high = Carry({t[5], t[6], t[7], t[8], t[9]});
    return AddRowAndFold(t, high.data(), kFold << (260 - kBits));
  }

  static ECSM_INLINE Limbs MulInline(const Limbs& a, const Limbs& b) {
    Word t[10];
    Simd::Product<5>(t, a.data(), b.data());
    return Reduce(t);
  }

  static ECSM_INLINE Limbs SquareInline(const Limbs& a) {
    Word t[10];
    Simd::Square<5>(t, a.data());
    return Reduce(t);
  }

  static ECSM_NOINLINE Limbs MulCall(const Limbs& a, const Limbs& b) { return MulInline(a, b); }
  static ECSM_NOINLINE Limbs SquareCall(const Limbs& a) { return SquareInline(a); }

  // Checked builds assert that a result is tight. They branch on secrets, so they never ship.
  static ECSM_INLINE const Limbs& Checked(const Limbs& a) {
#if defined(ECSM_CHECK_BOUNDS)
    for (int lane = 0; lane < Simd::kCount; ++lane) {
      for (int i = 0; i < 5; ++i) {
        if (a[i][lane] >> (i < 4 ? 56 : kTopBits) != 0) __builtin_trap();
      }
    }
#endif
    return a;
  }
};

}  // namespace ecsm::inline ECSM_TARGET
