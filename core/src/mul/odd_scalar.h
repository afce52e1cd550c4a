// The regular recoding: a scalar as odd signed digits, none of them zero, of any widths.
#pragma once

#include "field/uint.h"
#include "parameters/family.h"

namespace ecsm::inline ECSM_TARGET {

// The digit (2 index + 1), or its negative.
template <typename Lanes>
struct Digit {
  typename Lanes::Word index;
  typename Lanes::Mask negative;
};

// Holds the n-bit B for which k = 2B + 1 - 2^n modulo the order, n being the order's length. That
// is a sum of n terms, +2^i for a set bit and -2^i for a clear one, so any run of bits is an odd
// digit by itself: there are no carries, and any thread can take any digit.
template <typename C, typename Lanes = OneLane>
class OddScalar {
 public:
  using Int = typename C::Int;
  static constexpr int kBits = kOrderBits<C>;

  // In: scalar_of(lane) in [0, order).
  template <typename Function>
  explicit OddScalar(const Function& scalar_of)
      : bits_(Lanes::template GatherInteger<Int::kWordCount>(
            [&](int lane) ECSM_INLINE_LAMBDA -> decltype(auto) { return scalar_of(lane); })) {
    // An even k is -(order - k), and complementing B negates every term.
    using Word = typename Lanes::Word;
    const Word even = Lanes::Mask::FromLowBit(~bits_[0]).bits();
    Word borrow{};
    for (int i = 0; i < Int::kWordCount; ++i) {
      const Word k = bits_[i];
      const Word r = Word{} + C::kOrder[i];
      const Word difference = r - k - borrow;
      borrow = ((~r & k) | (~(r ^ k) & difference)) >> 63;
      bits_[i] = k ^ ((k ^ difference) & even);
    }
    for (int i = 0; i < Int::kWordCount; ++i) {
      bits_[i] = bits_[i] >> 1 | (i + 1 < Int::kWordCount ? bits_[i + 1] << 63 : Word{});
    }
    bits_[(kBits - 1) / 64] |= uint64_t{1} << (kBits - 1) % 64;
    for (Word& word : bits_) word ^= even;
  }

  explicit OddScalar(const Int& k) : OddScalar([&](int /*lane*/) -> const Int& { return k; }) {}

  // The digit of bits [position, position + width), which stands for itself times 2^position.
  ECSM_INLINE Digit<Lanes> At(int position, int width) const {
    const auto bits = ExtractBits(bits_, position, width);
    const auto negative = Lanes::Mask::FromLowBit(~bits >> (width - 1));
    return {(bits ^ negative.bits()) & ((uint64_t{1} << (width - 1)) - 1), negative};
  }

  // The magnitude of the one digit made of all the bits from `position` up. Only its low
  // kBits - position bits count.
  Int TopMagnitude(int position) const {
    Int magnitude = Int{bits_} >> position;
    for (uint64_t& word : magnitude.words) word ^= IsTopNegative().bits();
    magnitude = magnitude << 1;
    magnitude[0] |= 1;
    return magnitude;
  }
  typename Lanes::Mask IsTopNegative() const { return At(kBits - 1, 1).negative; }

 private:
  typename Lanes::template Integer<Int::kWordCount> bits_;
};

}  // namespace ecsm::inline ECSM_TARGET
