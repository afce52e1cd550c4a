// One element modulo a pseudo-Mersenne prime of 255 or 256 bits in each of the four AVX2 lanes.
//
// There are ten unsigned limbs: of 26 and 25 bits in turn modulo 2^255 - 19 (Bernstein, 2006), else
// of 26 bits with 22 in the last. In a tight element each limb is below 1 + 2^-7 times its range.
// Sums are multiplied with no carries, once a multiple of p has made their limbs positive.
#pragma once

#include <algorithm>
#include <array>

#include "field/folded_moduli.h"
#include "field/lazy.h"
#include "field/simd_avx2.h"

namespace ecsm::inline ECSM_TARGET {

template <typename ModulusType>
class FoldedAvx2Limbs {
  using Simd = Avx2Lanes;
  using Word = Simd::Word;
  using Words = Simd::Integer<4>;
  static constexpr int kBits = ModulusType::kValue.BitLengthVartime();
  static constexpr int kCount = 10;
  // Whether kCount limbs end at 2^kBits, so that a product's terms can wrap around as they are
  // made.
  static constexpr bool kWraps = kBits == 255;

  static constexpr int Start(int i) { return std::min(kWraps ? (51 * i + 1) / 2 : 26 * i, kBits); }
  static constexpr int Width(int i) { return Start(i + 1) - Start(i); }
  static constexpr uint64_t MaskOfLimb(int i) { return (uint64_t{1} << Width(i)) - 1; }
  static constexpr uint64_t LimbOfP(int i) { return ModulusType::kValue.Bits(Start(i), Width(i)); }
  // The two limbs of 2^kBits - p.
  static constexpr uint64_t kFold0 = kFoldOf<ModulusType> & MaskOfLimb(0);
  static constexpr uint64_t kFold1 = kFoldOf<ModulusType> >> Width(0);

  static constexpr int Lifting(Excess x) { return x.minus > 0 ? x.minus + 1 : 0; }
  // An operand's limbs are below this many times those of a tight element.
  static constexpr int Magnitude(Excess x) { return x.plus + Lifting(x); }

 public:
  using Modulus = ModulusType;
  using Lanes = Simd;
  using Limbs = std::array<Word, kCount>;

  // If terms wrap, 19 y must fit 32 bits, and a column is below 127 x y 2^52. If not, operands must
  // fit 31 bits even when doubled, and FoldColumns wants x y up to 64.
  static constexpr bool CanMultiply(Excess x, Excess y) {
    return kWraps ? Magnitude(x) <= 10 && Magnitude(y) <= 3
                  : Magnitude(x) <= 8 && Magnitude(y) <= 8;
  }
  static constexpr bool CanSquare(Excess x) { return CanMultiply(x, x); }

  static consteval Limbs Constant(const Uint<4>& x) {
    return [&]<int... kLimb>(std::integer_sequence<int, kLimb...>) {
      return Limbs{Simd::Broadcast(x.Bits(Start(kLimb), Width(kLimb)))...};
    }(std::make_integer_sequence<int, kCount>());
  }

  // In: below 2^kBits.
  static ECSM_NOINLINE Limbs FromWords(const Words& words) {
    Limbs a;
    EachLimb([&](auto i) ECSM_INLINE_LAMBDA { a[i] = ExtractBits(words, Start(i), Width(i)); });
    return a;
  }

  // A tight value is below 2p. It reaches p exactly when adding 2^kBits - p carries out of the top.
  static ECSM_NOINLINE Words ToWords(const Limbs& tight) {
    Limbs a = tight;
    AddFolded(a, Word{} + 1);
    Word carry{};
    EachLimb([&](auto i) ECSM_INLINE_LAMBDA { carry = (a[i] + carry) >> Width(i); });
    a = tight;
    AddFolded(a, carry);
    carry = Word{};
    Words words{};
    EachLimb([&](auto i) ECSM_INLINE_LAMBDA {
      constexpr int kShift = Start(i) % 64;
      const Word limb = (a[i] + carry) & MaskOfLimb(i);
      carry = (a[i] + carry) >> Width(i);
      words[Start(i) / 64] |= limb << kShift;
      if constexpr (kShift + Width(i) > 64) words[Start(i) / 64 + 1] |= limb >> (64 - kShift);
    });
    return words;
  }

  static Simd::Mask IsZero(const Limbs& a) {
    const Words words = ToWords(a);
    return Simd::Mask::IsZero(words[0] | words[1] | words[2] | words[3]);
  }

  template <int kPlus, int kMinus>
  static ECSM_INLINE decltype(auto) Operand(const Limbs& a) {
    if constexpr (kMinus == 0) {
      return a;
    } else {
      return PlusMultiple<Lifting({kPlus, kMinus})>(a);
    }
  }

  static ECSM_NOINLINE Limbs Mul(const Limbs& a, const Limbs& b) {
    if constexpr (kWraps) {
      return Carried(WrappedColumns<false>(a, b));
    } else {
      Word t[2 * kCount];
      Simd::Product<kCount>(t, a.data(), b.data());
      return Carried(FoldColumns(t));
    }
  }

  static ECSM_NOINLINE Limbs Square(const Limbs& a) {
    if constexpr (kWraps) {
      return Carried(WrappedColumns<true>(a, a));
    } else {
      Word t[2 * kCount];
      Simd::Square<kCount>(t, a.data());
      return Carried(FoldColumns(t));
    }
  }

  // In: an operand, and factor < 2^20.
  static ECSM_INLINE Limbs MulSmall(const Limbs& a, uint64_t factor) {
    Limbs t;
    EachLimb([&](auto i) ECSM_INLINE_LAMBDA { t[i] = Times(a[i], factor); });
    return Carried(t);
  }

  // In: a sum of up to 64 tight elements. No carry reaches 2^8, so all can move at once.
  static ECSM_NOINLINE Limbs Tighten(const Limbs& loose) {
    const Limbs a = PlusMultiple<65>(loose);
    Limbs t;
    EachLimb([&](auto i) ECSM_INLINE_LAMBDA {
      t[i] = a[i] & MaskOfLimb(i);
      if constexpr (i > 0) t[i] += a[i - 1] >> Width(i - 1);
    });
    AddFolded(t, a[kCount - 1] >> Width(kCount - 1));
    return Checked(t);
  }

  // In: tight. Out: within the bounds of a sum of two tight elements.
  static ECSM_INLINE Limbs Half(const Limbs& a) {
    const Word odd = Simd::Mask::FromLowBit(a[0]).bits();
    Limbs half;
    EachLimb([&](auto i) ECSM_INLINE_LAMBDA {
      const Word even = a[i] + (odd & LimbOfP(i));
      half[i] = even >> 1;
      if constexpr (i > 0) half[i - 1] += (even & 1) << (Width(i - 1) - 1);
    });
    return half;
  }

 private:
  static ECSM_INLINE void EachLimb(const auto& body) { Unroll<kCount>(body); }

  // Of the low 32 bits of each.
  static ECSM_INLINE Word Times(Word a, Word b) {
    return Word(_mm256_mul_epu32(__m256i(a), __m256i(b)));
  }
  static ECSM_INLINE Word Times(Word a, uint64_t b) { return Times(a, Word{} + b); }

  template <int kMultiple>
  static ECSM_INLINE Limbs PlusMultiple(const Limbs& a) {
    Limbs sum;
    EachLimb([&](auto i) ECSM_INLINE_LAMBDA { sum[i] = a[i] + kMultiple * LimbOfP(i); });
    return sum;
  }

  // Adds top 2^kBits, for top < 2^32.
  static ECSM_INLINE void AddFolded(Limbs& a, Word top) {
    a[0] += Times(top, kFold0);
    if constexpr (kFold1 != 0) a[1] += top * kFold1;
  }

  // Row by row, so that the columns stay in registers. Two odd limbs meet one bit above a column.
  template <bool kSquare>
  static ECSM_INLINE Limbs WrappedColumns(const Limbs& a, const Limbs& b) {
    Limbs folded;
    EachLimb([&](auto j) ECSM_INLINE_LAMBDA {
      if constexpr (j >= (kSquare ? kCount / 2 : 1)) folded[j] = Times(b[j], kFold0);
    });
    const Word* sides[2] = {b.data(), folded.data()};
    Limbs t;
    EachLimb([&](auto i) ECSM_INLINE_LAMBDA {
      // Reloading b from its own place beats spilling a copy of it.
      asm("" : "+r"(sides[0]), "+r"(sides[1]) : "m"(folded), "m"(b));
      const Word once = Opaque(a[i]);
      const Word twice = once + once;
      const Word scaled[3] = {once, twice, twice + twice};
      EachLimb([&](auto j) ECSM_INLINE_LAMBDA {
        if constexpr (!kSquare || j >= i) {
          constexpr int kDoublings = (i & j & 1) + (kSquare && j > i ? 1 : 0);
          const Word term = Times(scaled[kDoublings], sides[(i + j) / kCount][j]);
          Word& column = t[(i + j) % kCount];
          column = Opaque(i == 0 ? term : column + term);
        }
      });
    });
    return t;
  }

  // Carries the columns from the ninth up into limbs, and folds those. Columns are below 2^62, and
  // the last, with 22 bits from each operand, leaves a carry below 2^25.
  static ECSM_INLINE Limbs FoldColumns(Word* t) {
    constexpr uint64_t kOver = 1 << (26 * kCount - kBits);
    Limbs low;
    EachLimb([&](auto i) ECSM_INLINE_LAMBDA { low[i] = t[i]; });
    low[kCount - 1] &= MaskOfLimb(0);
    Word carry = t[kCount - 1] >> 26;
    EachLimb([&](auto i) ECSM_INLINE_LAMBDA {
      const Word column = t[kCount + i] + carry;
      const Word limb = column & MaskOfLimb(0);
      carry = column >> 26;
      low[i] += Times(limb, kOver * kFold0);
      if constexpr (i + 1 < kCount) {
        low[i + 1] += limb * (kOver * kFold1);
      } else {  // That would land above the top again.
        low[0] += Times(limb, kOver * kFold1 * kOver * kFold0);
        low[1] += limb * (kOver * kFold1 * kOver * kFold1);
      }
    });
    return low;
  }

  // Two chains side by side, from limbs 0 and 4, each running on past the other's start.
  // In: unless terms wrap, a top column below 2^42.
  static ECSM_INLINE Limbs Carried(Limbs t) {
    const auto carry = [&](int i) ECSM_INLINE_LAMBDA {
      const Word out = t[i] >> Width(i);
      t[i] &= MaskOfLimb(i);
      if (i + 1 < kCount) {
        t[i + 1] += out;
      } else if (kWraps) {
        t[0] += out * kFold0;
      } else {
        AddFolded(t, out);
      }
    };
    Unroll<5>([&](auto i) ECSM_INLINE_LAMBDA {
      carry(i);
      carry(4 + i);
    });
    carry(kCount - 1);
    carry(0);
    if constexpr (kFold1 != 0) carry(1);
    return Checked(t);
  }

  // Checked builds assert that a result is tight. They branch on secrets, so they never ship.
  static ECSM_INLINE const Limbs& Checked(const Limbs& a) {
#if defined(ECSM_CHECK_BOUNDS)
    for (int lane = 0; lane < Simd::kCount; ++lane) {
      for (int i = 0; i < kCount; ++i) {
        if (a[i][lane] > MaskOfLimb(i) + (MaskOfLimb(i) >> 7)) __builtin_trap();
      }
    }
#endif
    return a;
  }
};

}  // namespace ecsm::inline ECSM_TARGET
