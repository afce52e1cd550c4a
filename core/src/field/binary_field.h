// GF(2^m) in a polynomial basis, with the interface of prime_field.h, in one lane or several.
//
// An element is any polynomial that fits its words, two words to a block; only ToWords and IsZero
// reduce it below degree m. When the number of words is odd, the last block's high word is zero.
#pragma once

#include <array>
#include <bit>

#include "field/simd_clmul.h"
#include "field/squaring_matrix.h"
#include "field/uint.h"

namespace ecsm::inline ECSM_TARGET {

template <typename Polynomial, typename LanesType = OneLane>
class BinaryField {
 public:
  using Modulus = Polynomial;
  using Lanes = LanesType;
  static constexpr int kBits = Modulus::kDegree;
  static constexpr int kWords = WordsFor(kBits);
  using Int = Uint<kWords>;
  using Words = typename Lanes::template Integer<kWords>;

  BinaryField() = default;

  static constexpr BinaryField Constant(const Int& x) {
    const auto even = Uint<2 * kBlocks>::From(x.words);
    BinaryField element{};
    for (int j = 0; j < kBlocks; ++j) element.blocks_[j] = Repeat(even[2 * j], even[2 * j + 1]);
    return element;
  }
  static ECSM_INLINE constexpr BinaryField Zero() { return BinaryField{}; }
  static ECSM_INLINE constexpr BinaryField One() {
    BinaryField one{};
    one.blocks_[0] = Repeat(1, 0);
    return one;
  }

  static ECSM_INLINE BinaryField FromWords(const Words& x) {
    BinaryField element;
    ECSM_UNROLL
    for (int j = 0; j < kBlocks; ++j) {
      const Word high = 2 * j + 1 < kWords ? x[2 * j + 1] : Word{};
      if constexpr (Lanes::kCount == 1) {
        element.blocks_[j] = Block{x[2 * j], high};
      } else {
        element.blocks_[j] = PairWords<0, 0>(x[2 * j], high);
      }
    }
    return element;
  }

  // The words as they are, which is enough for a linear map.
  ECSM_INLINE Words UnreducedWords() const {
    Words x;
    Unroll<kWords>([&](auto i) ECSM_INLINE_LAMBDA {
      if constexpr (Lanes::kCount == 1) {
        x[i] = blocks_[i / 2][i % 2];
      } else {
        x[i] = PairWords<i % 2, i % 2>(blocks_[i / 2], blocks_[i / 2]);
      }
    });
    return x;
  }

  ECSM_INLINE Words ToWords() const {
    Words x = UnreducedWords();
    const Word excess = x[kWords - 1] >> (64 - kSpareBits);
    x[kWords - 1] &= ~uint64_t{0} >> kSpareBits;
    ECSM_UNROLL
    for (const int exponent : Modulus::kTail) {
      x[exponent / 64] ^= excess << exponent % 64;
      if (exponent % 64 + kSpareBits > 64) x[exponent / 64 + 1] ^= excess >> (64 - exponent % 64);
    }
    return x;
  }

  friend ECSM_INLINE BinaryField operator+(const BinaryField& a, const BinaryField& b) {
    BinaryField sum;
    ECSM_UNROLL
    for (int j = 0; j < kBlocks; ++j) sum.blocks_[j] = a.blocks_[j] ^ b.blocks_[j];
    return sum;
  }

  // Karatsuba's method twice: on the two words of a block, and across the blocks.
  friend ECSM_NOINLINE BinaryField operator*(const BinaryField& a, const BinaryField& b) {
    Block sums[kBlocks];  // The sum of the words of a's block, then of b's.
    ECSM_UNROLL
    for (int j = 0; j < kBlocks; ++j) {
      sums[j] =
          PairWords<0, 0>(a.blocks_[j], b.blocks_[j]) ^ PairWords<1, 1>(a.blocks_[j], b.blocks_[j]);
    }
    const auto low = Convolve<kBlocks, 0, 0>(a.blocks_, b.blocks_);
    const auto high = Convolve<kWords / 2, 1, 1>(a.blocks_, b.blocks_);
    const auto middle = Convolve<kBlocks, 0, 1>(sums, sums);
    Overlapped t{};
    ECSM_UNROLL
    for (int k = 0; k < 2 * kBlocks - 1; ++k) {
      t[2 * k] ^= low[k];
      if (2 * k + 1 < 2 * kWords - 1) t[2 * k + 1] = middle[k] ^ low[k] ^ high[k];
      t[2 * k + 2] = high[k];
    }
    return Reduce(t);
  }

  friend ECSM_NOINLINE BinaryField Square(const BinaryField& a) { return SquareInline(a); }

  // a^(2^count). One lane has matrices for the three longest runs of an inversion.
  friend ECSM_NOINLINE BinaryField SquareTimes(const BinaryField& a, int count) {
    BinaryField power = a;
    if constexpr (Lanes::kCount == 1) {
      for (int level = 0; level < 3; ++level) {
        for (; count >= RunOf(level); count -= RunOf(level)) power = Matrices()[level].Apply(power);
      }
    }
    return SquareInTurn(power, count);
  }

  // The same for three elements, in place. Their chains overlap in the processor.
  friend ECSM_NOINLINE void SquareEach(BinaryField& a, BinaryField& b, BinaryField& c, int count) {
    for (int i = 0; i < count; ++i) {
      a = SquareInline(a);
      b = SquareInline(b);
      c = SquareInline(c);
    }
  }

  friend typename Lanes::Mask IsZero(const BinaryField& a) {
    Word any{};
    for (const Word& word : a.ToWords()) any |= word;
    return Lanes::Mask::IsZero(any);
  }

  // Itoh and Tsujii: a^(2^m - 2), by the binary digits of m - 1. 0 for 0.
  friend BinaryField Invert(const BinaryField& a) {
    constexpr unsigned kGoal = kBits - 1;
    BinaryField power = a;  // a^(2^ones - 1), where `ones` is the digits so far.
    for (int shift = static_cast<int>(std::bit_width(kGoal)) - 2; shift >= 0; --shift) {
      power = SquareTimes(power, static_cast<int>(kGoal >> (shift + 1))) * power;
      if ((kGoal >> shift & 1) != 0) power = Square(power) * a;
    }
    return Square(power);
  }

 private:
  using Word = typename Lanes::Word;
  using Block = std::conditional_t<Lanes::kCount == 1, Vector128, Word>;
  static constexpr int kBlocks = (kWords + 1) / 2;
  static constexpr int kSpareBits = 64 * kWords - kBits;
  // A sum of blocks that overlap by half: entry k stands at word k.
  using Overlapped = std::array<Block, 2 * kWords + 2>;

  static ECSM_INLINE constexpr Block Repeat(uint64_t low, uint64_t high) {
    return [&]<int... k>(std::integer_sequence<int, k...>) ECSM_INLINE_LAMBDA {
      return Block{(k % 2 == 0 ? low : high)...};
    }(std::make_integer_sequence<int, sizeof(Block) / 8>());
  }

  // Entry k is the sum over i + j = k of word kI of a[i] times word kJ of b[j].
  template <int n, int kI, int kJ>
  static ECSM_INLINE std::array<Block, 2 * kBlocks> Convolve(const Block* a, const Block* b) {
    Block diagonal[n];
    ECSM_UNROLL
    for (int i = 0; i < n; ++i) diagonal[i] = Clmul<kI, kJ>(a[i], b[i]);
    std::array<Block, 2 * kBlocks> sums{};
    Block window{};  // The sum of diagonal[i] for the i that take part in entry k.
    Unroll<2 * n - 1>([&](auto k) ECSM_INLINE_LAMBDA {
      window ^= diagonal[k < n ? k : k - n];
      sums[k] = window;
      constexpr int kFirst = k < n ? 0 : k - n + 1;
      constexpr int kEnd = (k + 1) / 2;
      ECSM_UNROLL
      for (int i = kFirst; i < kEnd; ++i) {
        sums[k] ^= Clmul<kI, kJ>(a[i] ^ a[k - i], b[i] ^ b[k - i]);
      }
    });
    return sums;
  }

  static constexpr int RunOf(int level) { return (kBits - 1) >> (level + 1); }

  static ECSM_NOINLINE const std::array<SquaringMatrix<BinaryField>, 3>& Matrices() {
    const auto make = [](int level) {
      return SquaringMatrix<BinaryField>(SquareInTurn(Constant(Int::Of(2)), RunOf(level)));
    };
    static const std::array kMatrices = {make(0), make(1), make(2)};
    return kMatrices;
  }

  // Without leaving the registers.
  static ECSM_NOINLINE BinaryField SquareInTurn(const BinaryField& a, int count) {
    BinaryField power = a;
    for (int i = 0; i < count; ++i) power = SquareInline(power);
    return power;
  }

  static ECSM_INLINE BinaryField SquareInline(const BinaryField& a) {
    Overlapped t{};
    Unroll<kWords>([&](auto i) ECSM_INLINE_LAMBDA {
      t[2 * i] = Clmul<i % 2, i % 2>(a.blocks_[i / 2], a.blocks_[i / 2]);
    });
    return Reduce(t);
  }

  // Words k and k + 1 of the sum.
  static ECSM_INLINE Block BlockAt(const Overlapped& t, int k) {
    return t[k] ^ PairWords<1, 0>(k > 0 ? t[k - 1] : Block{}, t[k + 1]);
  }

  // Takes kCount words off the top of t, from word kWords on, and adds them back in lower down:
  // x^(64 kWords) is the modulus's tail times x^kSpareBits.
  template <int kCount>
  static ECSM_INLINE void Fold(Overlapped& t) {
    Block top[(kCount + 1) / 2];
    ECSM_UNROLL
    for (int i = 0; i < kCount; i += 2) top[i / 2] = BlockAt(t, kWords + i);
    t[kWords - 1] &= Repeat(~uint64_t{0}, 0);
    ECSM_UNROLL
    for (size_t k = kWords; k < t.size(); ++k) t[k] = Block{};

    if constexpr (kFoldByProduct) {
      constexpr Block kFactor = Repeat(Tail(), 0);
      Unroll<kCount>([&](auto i)
                         ECSM_INLINE_LAMBDA { t[i] ^= Clmul<i % 2, 0>(top[i / 2], kFactor); });
    } else {
      Unroll<Modulus::kTail.size()>([&](auto term) ECSM_INLINE_LAMBDA {
        constexpr int kShift = Modulus::kTail[term] + kSpareBits;
        ECSM_UNROLL
        for (int i = 0; i < kCount; i += 2) {
          t[i + kShift / 64] ^= top[i / 2] << kShift % 64;
          t[i + kShift / 64 + 1] ^= top[i / 2] >> (64 - kShift % 64);
        }
      });
    }
  }

  static ECSM_INLINE BinaryField Reduce(Overlapped& t) {
    Fold<kWords>(t);
    Fold<WordsFor(Modulus::kTail[0] + kSpareBits)>(t);
    BinaryField element;
    ECSM_UNROLL
    for (int j = 0; j < kBlocks; ++j) element.blocks_[j] = BlockAt(t, 2 * j);
    return element;
  }

  static constexpr uint64_t Tail() {
    uint64_t tail = 0;
    for (const int exponent : Modulus::kTail) tail |= uint64_t{1} << (exponent + kSpareBits);
    return tail;
  }

#if defined(__PCLMUL__) || defined(ECSM_PMULL)
  static constexpr bool kFoldByProduct = Modulus::kTail[0] + kSpareBits < 64;
#else
  static constexpr bool kFoldByProduct = false;
#endif

  Block blocks_[kBlocks];
};

}  // namespace ecsm::inline ECSM_TARGET
