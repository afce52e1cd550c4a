// One element modulo a pseudo-Mersenne prime of 255 or 256 bits, with PrimeField's interface.
//
// Any four words are an element: values are reduced only as far as 2^256 until they leave.
#pragma once

#include "field/folded_moduli.h"
#include "field/prime_field.h"

namespace ecsm::inline ECSM_TARGET {
namespace limbs {

// t[0..4) += a, or -= a. Returns `worth` if that wraps around, else 0.
template <bool kSubtract>
ECSM_INLINE uint64_t Accumulate(uint64_t* t, const uint64_t* a, const uint64_t& worth) {
#if defined(__ADX__) && defined(__BMI2__)
  uint64_t wrapped = 0;
  // clang-format off
#define ECSM_CHAIN(first, later)                                                     \
  asm(first " %[a0], %[t0]\n" later " %[a1], %[t1]\n"                                \
      later " %[a2], %[t2]\n" later " %[a3], %[t3]\n cmovcq %[worth], %[wrapped]"    \
      : [t0] "+&r"(t[0]), [t1] "+&r"(t[1]), [t2] "+&r"(t[2]), [t3] "+&r"(t[3]),      \
        [wrapped] "+r"(wrapped)                                                      \
      : [a0] "rme"(a[0]), [a1] "rme"(a[1]), [a2] "rme"(a[2]), [a3] "rme"(a[3]),      \
        [worth] "m"(worth) : "cc")
  if constexpr (kSubtract) { ECSM_CHAIN("subq", "sbbq"); } else { ECSM_CHAIN("addq", "adcq"); }
#undef ECSM_CHAIN
  // clang-format on
  return wrapped;
#else
  return worth & (kSubtract ? Subtract<4>(t, a) : Mask::FromLowBit(Add<4>(t, a)).bits());
#endif
}

}  // namespace limbs

template <typename ModulusType>
class FoldedField {
 public:
  using Modulus = ModulusType;
  using Lanes = OneLane;
  static constexpr int kBits = Modulus::kValue.BitLengthVartime();
  static constexpr int kWords = 4;
  using Int = Uint<kWords>;
  using Words = Lanes::Integer<kWords>;

  FoldedField() = default;
  FoldedField(const FoldedField&) = default;
  // Word by word: a vector load of words that were stored one at a time would stall.
  ECSM_INLINE FoldedField& operator=(const FoldedField& other) {
    ECSM_UNROLL
    for (int i = 0; i < kWords; ++i) value_[i] = other.value_[i];
    return *this;
  }

  static consteval FoldedField Constant(const Int& x) { return FoldedField(x.words); }
  static ECSM_INLINE constexpr FoldedField Zero() { return Constant(Int{}); }
  static ECSM_INLINE constexpr FoldedField One() { return Constant(Int::Of(1)); }

  static FoldedField FromWords(const Words& x) { return FoldedField(x); }
  ECSM_INLINE Words ToWords() const {
    FoldedField t(value_.words);
    if constexpr (kBits == 255) t.Fold(0);
    const uint64_t zero[kWords] = {};
    limbs::AddModulo<kWords>(t.words(), zero, &Modulus::kValue[0]);
    return t.value_.words;
  }

  friend ECSM_INLINE FoldedField operator+(const FoldedField& a, const FoldedField& b) {
    return Combine<false>(a, b);
  }
  friend ECSM_INLINE FoldedField operator-(const FoldedField& a, const FoldedField& b) {
    return Combine<true>(a, b);
  }
  friend ECSM_INLINE FoldedField operator-(const FoldedField& a) { return Zero() - a; }

  friend ECSM_INLINE FoldedField Half(const FoldedField& a) {
    const uint64_t odd = Mask::FromLowBit(a.value_[0]).bits();
    Int t;
    ECSM_UNROLL
    for (int i = 0; i < kWords; ++i) t[i] = Modulus::kValue[i] & odd;
    const uint64_t carry = limbs::Add<kWords>(&t[0], a.words());
    t = t >> 1;
    t[kWords - 1] |= carry << 63;
    return FoldedField(t.words);
  }

  friend ECSM_INLINE FoldedField operator*(const FoldedField& a, const FoldedField& b) {
    if constexpr (kInlineProducts) return MulInline(a, b);
    return MulCall(a, b);
  }

  friend ECSM_INLINE FoldedField Square(const FoldedField& a) {
    if constexpr (kInlineProducts) return SquareInline(a);
    return SquareCall(a);
  }

  // In: factor < 2^32.
  friend ECSM_INLINE FoldedField MulSmall(const FoldedField& a, uint64_t factor) {
    FoldedField t;
    t.Fold(limbs::MulRow<kWords>(t.words(), a.words(), factor));
    return t;
  }

  friend ECSM_INLINE Mask IsZero(const FoldedField& a) { return Int{a.ToWords()}.IsZero(); }

  // 0 for 0.
  friend FoldedField Invert(const FoldedField& a) {
    return FoldedField(InvertModulo<Modulus>(Int{a.ToWords()}).words);
  }

 private:
  // 2^256 modulo p.
  static constexpr uint64_t kWrap = kFoldOf<Modulus> << (256 - kBits);
  static_assert((kBits == 255 && kWrap < 64) || (kBits == 256 && kWrap < uint64_t{1} << 33));
#if defined(__ADX__)
  static constexpr bool kInlineProducts = true;
#else
  static constexpr bool kInlineProducts = false;
#endif

  ECSM_INLINE constexpr explicit FoldedField(const Words& words) : value_(Int::From(words)) {}
  ECSM_INLINE uint64_t* words() { return &value_[0]; }
  ECSM_INLINE const uint64_t* words() const { return &value_[0]; }

  // A second wrap leaves the value within kWrap of the end that it passed, so the low word takes
  // that one without a carry.
  template <bool kSubtract>
  static ECSM_INLINE FoldedField Combine(const FoldedField& a, const FoldedField& b) {
    FoldedField t(a.value_.words);
    const uint64_t first[kWords] = {limbs::Accumulate<kSubtract>(t.words(), b.words(), kWrap)};
    const uint64_t second = limbs::Accumulate<kSubtract>(t.words(), first, kWrap);
    t.value_[0] += kSubtract ? -second : second;
    return t;
  }

  // Adds top 2^256, for top <= 2^33.
  ECSM_INLINE void Fold(uint64_t top) {
    if constexpr (kBits == 255) {  // With bit 255 folded too, the sum cannot wrap.
      const uint64_t addend[kWords] = {(2 * top + (value_[3] >> 63)) * kFoldOf<Modulus>};
      value_[3] &= ~uint64_t{0} >> 1;
      limbs::Add<kWords>(words(), addend);
    } else {  // A wrap leaves less than the addend, which is below 2^66.
      uint64_t addend[kWords] = {};
      addend[1] = limbs::MulRow<1>(addend, &kWrap, top);
      const uint64_t wrapped[2] = {limbs::Accumulate<false>(words(), addend, kWrap)};
      limbs::Add<2>(words(), wrapped);
    }
  }

  static ECSM_INLINE FoldedField Reduce(uint64_t* t) {
    const uint64_t top = limbs::MulAddRow<kWords>(t, t + kWords, kWrap);
    FoldedField low({t[0], t[1], t[2], t[3]});
    low.Fold(top);
    return low;
  }

  static ECSM_INLINE FoldedField MulInline(const FoldedField& a, const FoldedField& b) {
    uint64_t t[2 * kWords];
    t[kWords] = limbs::MulRow<kWords>(t, a.words(), b.value_[0]);
    ECSM_UNROLL
    for (int i = 1; i < kWords; ++i) {
      t[kWords + i] = limbs::MulAddRow<kWords>(t + i, a.words(), b.value_[i]);
    }
    return Reduce(t);
  }

  static ECSM_INLINE FoldedField SquareInline(const FoldedField& element) {
    const uint64_t* a = element.words();
    uint64_t t[2 * kWords] = {};
    t[4] = limbs::MulRow<3>(t + 1, a + 1, a[0]);
    t[5] = limbs::MulAddRow<2>(t + 3, a + 2, a[1]);
    t[6] = limbs::MulAddRow<1>(t + 5, a + 3, a[2]);
    limbs::DoubleAndAddSquares<kWords>(t, a);
    return Reduce(t);
  }

  static ECSM_NOINLINE FoldedField MulCall(const FoldedField& a, const FoldedField& b) {
    return MulInline(a, b);
  }
  static ECSM_NOINLINE FoldedField SquareCall(const FoldedField& a) { return SquareInline(a); }

  Int value_;
};

}  // namespace ecsm::inline ECSM_TARGET
