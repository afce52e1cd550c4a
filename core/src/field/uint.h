// Unsigned integers of a fixed number of 64-bit words. Arithmetic wraps, so they also serve as
// two's complement. Everything is constant-time in the values; shift counts are public.
#pragma once

#include <array>
#include <bit>
#include <string_view>

#include "ct/lanes.h"

namespace ecsm::inline ECSM_TARGET {

constexpr int WordsFor(int bits) { return (bits + 63) / 64; }

template <int kWords>
struct Uint {
  static constexpr int kWordCount = kWords;

  std::array<uint64_t, kWords> words;  // Little-endian.

  static constexpr Uint Of(uint64_t value) { return {{value}}; }

  static consteval Uint FromHex(std::string_view hex) {
    Uint value{};
    for (const char digit : hex) {
      value = value << 4;
      value[0] |= static_cast<uint64_t>(digit <= '9' ? digit - '0' : digit - 'a' + 10);
    }
    return value;
  }

  // Truncates, or extends with zeros.
  template <size_t kOtherWords>
  static ECSM_INLINE constexpr Uint From(const std::array<uint64_t, kOtherWords>& other) {
    Uint value{};
    ECSM_UNROLL
    for (size_t i = 0; i < (kWords < kOtherWords ? kWords : kOtherWords); ++i) value[i] = other[i];
    return value;
  }

  ECSM_INLINE constexpr uint64_t& operator[](size_t i) { return words[i]; }
  ECSM_INLINE constexpr const uint64_t& operator[](size_t i) const { return words[i]; }
  ECSM_INLINE constexpr uint64_t Bits(int position, int count) const {
    return ExtractBits(words, position, count);
  }

  constexpr int BitLengthVartime() const {
    for (int i = kWords - 1; i >= 0; --i) {
      if (words[i] != 0) return 64 * i + static_cast<int>(std::bit_width(words[i]));
    }
    return 0;
  }

  // Adds in place and returns the carry, 0 or 1.
  ECSM_INLINE constexpr uint64_t Add(const Uint& b) {
    uint64_t carry = 0;
    ECSM_UNROLL
    for (int i = 0; i < kWords; ++i) {
      const Uint128 sum = Uint128{words[i]} + b[i] + carry;
      words[i] = static_cast<uint64_t>(sum);
      carry = static_cast<uint64_t>(sum >> 64);
    }
    return carry;
  }

  // Subtracts in place and returns the borrow, 0 or 1.
  ECSM_INLINE constexpr uint64_t Subtract(const Uint& b) {
    uint64_t borrow = 0;
    ECSM_UNROLL
    for (int i = 0; i < kWords; ++i) {
      const Uint128 difference = Uint128{words[i]} - b[i] - borrow;
      words[i] = static_cast<uint64_t>(difference);
      borrow = static_cast<uint64_t>(difference >> 64) & 1;
    }
    return borrow;
  }

  friend ECSM_INLINE constexpr Uint operator+(Uint a, const Uint& b) {
    a.Add(b);
    return a;
  }
  friend ECSM_INLINE constexpr Uint operator-(Uint a, const Uint& b) {
    a.Subtract(b);
    return a;
  }
  friend ECSM_INLINE constexpr Uint operator-(const Uint& a) { return Uint{} - a; }

  friend ECSM_INLINE constexpr Uint operator^(Uint a, const Uint& b) {
    ECSM_UNROLL
    for (int i = 0; i < kWords; ++i) a[i] ^= b[i];
    return a;
  }

  friend constexpr Uint operator*(const Uint& a, const Uint& b) {
    Uint product{};
    for (int i = 0; i < kWords; ++i) {
      uint64_t carry = 0;
      for (int j = 0; i + j < kWords; ++j) {
        const Uint128 sum = Uint128{a[i]} * b[j] + product[i + j] + carry;
        product[i + j] = static_cast<uint64_t>(sum);
        carry = static_cast<uint64_t>(sum >> 64);
      }
    }
    return product;
  }

  friend ECSM_INLINE constexpr Uint operator<<(const Uint& a, int count) {
    const int skip = count / 64;
    const int shift = count % 64;
    Uint shifted{};
    ECSM_UNROLL
    for (int i = skip; i < kWords; ++i) {
      shifted[i] = a[i - skip] << shift;
      if (shift != 0 && i > skip) shifted[i] |= a[i - skip - 1] >> (64 - shift);
    }
    return shifted;
  }

  friend ECSM_INLINE constexpr Uint operator>>(const Uint& a, int count) {
    const int skip = count / 64;
    const int shift = count % 64;
    Uint shifted{};
    ECSM_UNROLL
    for (int i = skip; i < kWords; ++i) {
      shifted[i - skip] = a[i] >> shift;
      if (shift != 0 && i + 1 < kWords) shifted[i - skip] |= a[i + 1] << (64 - shift);
    }
    return shifted;
  }

  ECSM_INLINE Mask IsZero() const {
    uint64_t any = 0;
    ECSM_UNROLL
    for (int i = 0; i < kWords; ++i) any |= words[i];
    return Mask::IsZero(any);
  }

  ECSM_INLINE Mask IsBelow(const Uint& bound) const {
    Uint difference = *this;
    return Mask::FromLowBit(difference.Subtract(bound));
  }

  // The value less `modulus` if that is not negative, else the value.
  ECSM_INLINE Uint ReducedOnce(const Uint& modulus) const {
    Uint difference = *this;
    const Mask below = Mask::FromLowBit(difference.Subtract(modulus));
    return Select(below, *this, difference);
  }
};

// x * 2^count mod `modulus`, for x < modulus. For constants only: it branches.
template <int kWords>
consteval Uint<kWords> ShiftModulo(Uint<kWords> x, int count, const Uint<kWords>& modulus) {
  for (int i = 0; i < count; ++i) {
    const uint64_t carry = x.Add(Uint<kWords>(x));
    Uint<kWords> reduced = x;
    if (reduced.Subtract(modulus) <= carry) x = reduced;
  }
  return x;
}

// 1 / odd mod 2^64, by Newton's iteration, which doubles the number of good bits from three.
constexpr uint64_t InverseModWord(uint64_t odd) {
  uint64_t inverse = odd;
  for (int i = 0; i < 5; ++i) inverse *= 2 - odd * inverse;
  return inverse;
}

}  // namespace ecsm::inline ECSM_TARGET
