// Montgomery products on the IFMA multiplier, as columns that are not yet carried.
//
// What bounds a product is the chain from each limb's multiple of p to the next limb's. So the
// chain is kept to one multiplication and one addition, and runs beside the rows of the product.
#pragma once

#include <array>
#include <bit>

#include "field/moduli.h"

namespace ecsm::inline ECSM_TARGET {

struct IfmaLanes;

// Simd is IfmaLanes, which a build for AVX2 could not compile.
template <typename Modulus, int n, typename Simd>
class IfmaMontgomery {
  using Word = typename Simd::Word;
  static constexpr int kLimbBits = 52;
  static constexpr uint64_t kLimbMask = (uint64_t{1} << kLimbBits) - 1;
  // Times this, p is -1 modulo 2^52.
  static constexpr uint64_t kFactor = -InverseModWord(Modulus::kValue[0]) & kLimbMask;

  // A multiple of p in signed limbs, most of which are zero.
  using Digits = std::array<int64_t, n + 1>;
  static consteval Digits DigitsOf(uint64_t factor) {
    using Wide = Uint<WordsFor(kLimbBits * (n + 1))>;
    const Wide multiple = Wide::From(Modulus::kValue.words) * Wide::Of(factor);
    Digits digits{};
    int64_t carry = 0;
    for (int j = 0; j <= n; ++j) {
      const int64_t limb = static_cast<int64_t>(multiple.Bits(j * kLimbBits, kLimbBits)) + carry;
      carry = (limb + (int64_t{1} << (kLimbBits - 1))) >> kLimbBits;
      digits[j] = limb - (carry << kLimbBits);
    }
    return digits;
  }

  // Whether limb i is cleared by its own value times kFactor p, which saves a multiplication. That
  // multiple is too large for the last limb.
  static constexpr bool IsDirect(int i) {
    return kFactor == 1 || (kFactor < uint64_t{1} << 40 && i + 1 < n);
  }

  // A limb times such a digit fits one column.
  static constexpr bool IsSmallPower(uint64_t digit) {
    return std::has_single_bit(digit) && digit <= 16;
  }

 public:
  // The value is that of a b / 2^(52 n) plus less than (1 + 2^-11) p.
  using Columns = std::array<Word, n>;

  // No column's magnitude exceeds this many times 2^52.
  static constexpr int kColumnBound = [] {
    int bound = 2 * n + 1;
    for (const int64_t digit : DigitsOf(IsDirect(0) ? kFactor : 1)) {
      const auto size = static_cast<uint64_t>(digit < 0 ? -digit : digit);
      if (size != 0) bound += IsSmallPower(size) ? static_cast<int>(size) : 2;
    }
    return bound;
  }();

  // In: limbs in [0, 2^52).
  static ECSM_INLINE Columns Mul(const Columns& a, const Columns& b) {
    Sum sum;
    Unroll<n>([&](auto i) ECSM_INLINE_LAMBDA {
      ECSM_UNROLL
      for (int j = 0; j < n; ++j) sum.plus[i + j] = Simd::AddLow(sum.plus[i + j], a[i], b[j]);
      if constexpr (i > 0) sum.template Clear<i - 1>();
      ECSM_UNROLL
      for (int j = 0; j < n; ++j) {
        sum.plus[i + j + 1] = Simd::AddHigh(sum.plus[i + j + 1], a[i], b[j]);
      }
    });
    sum.template Clear<n - 1>();
    return sum.High();
  }

  static ECSM_INLINE Columns Square(const Columns& a) {
    Sum sum;
    Unroll<n>([&](auto i) ECSM_INLINE_LAMBDA {
      ECSM_UNROLL
      for (int j = i; j < n; ++j) {
        Word* const side = (j == i ? sum.plus : sum.twice) + i + j;
        side[0] = Simd::AddLow(side[0], a[i], a[j]);
        side[1] = Simd::AddHigh(side[1], a[i], a[j]);
      }
      sum.template Clear<i>();
    });
    return sum.High();
  }

 private:
  // Column k is 2 twice[k] + plus[k] - minus[k], since the multiplier only adds.
  struct Sum {
    // Adds the multiple of p that clears column i, and carries out of it.
    template <int i>
    ECSM_INLINE void Clear() {
      static constexpr Digits kDigits = DigitsOf(IsDirect(i) ? kFactor : 1);
      const Word column = Column(i, carry);
      const Word m = IsDirect(i) ? column : Simd::MulLow(column, kFactor);
      // The low half of m times the first digit only rounds the column to a multiple of 2^52.
      carry = Simd::ShiftColumn(column + (kDigits[0] > 0 ? kLimbMask : 0), kLimbBits);
      Unroll<n + 1>([&](auto j) ECSM_INLINE_LAMBDA {
        constexpr auto kSize = static_cast<uint64_t>(kDigits[j] < 0 ? -kDigits[j] : kDigits[j]);
        Word* const side = (kDigits[j] > 0 ? plus : minus) + i + j;
        if constexpr (j == 0 ? kSize == 1 : kSize == 0) {
          return;
        } else if constexpr (j > 0 && IsSmallPower(kSize)) {
          side[0] += (m & kLimbMask) << std::countr_zero(kSize);
        } else {
          if constexpr (j > 0) side[0] = Simd::AddLow(side[0], m, Word{} + kSize);
          side[1] = Simd::AddHigh(side[1], m, Word{} + kSize);
        }
      });
    }

    ECSM_INLINE Columns High() const {
      Columns high;
      ECSM_UNROLL
      for (int k = 0; k < n; ++k) high[k] = Column(n + k, k == 0 ? carry : Word{});
      return high;
    }

    ECSM_INLINE Word Column(int k, Word carry_in) const {
      return twice[k] + twice[k] + plus[k] + carry_in - minus[k];
    }

    Word carry{};
    Word plus[2 * n + 1] = {};
    Word twice[2 * n + 1] = {};
    Word minus[2 * n + 1] = {};
  };
};

}  // namespace ecsm::inline ECSM_TARGET
