// One element modulo a pseudo-Mersenne prime of 255 or 256 bits, with PrimeField's interface.
//
// Values are reduced only as far as four words until they leave. Modulo a prime of 255 bits the
// field type proper is tight, below 2^255 + 2^39, which makes sums cheaper. A sum is loose: any
// four words. It multiplies as it is, and is folded when assigned to the field type.
#pragma once

#include "field/folded_moduli.h"
#include "field/prime_field.h"

namespace ecsm::inline ECSM_TARGET {
#if !defined(ECSM_ARM64)  // limbs_arm64.h has its own.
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
#endif

template <typename ModulusType, bool kLoose = false>
class FoldedField {
 public:
  using Modulus = ModulusType;
  using Lanes = OneLane;
  static constexpr int kBits = Modulus::kValue.BitLengthVartime();
  static constexpr int kWords = 4;
  using Int = Uint<kWords>;
  using Words = Lanes::Integer<kWords>;
  using Proper = FoldedField<Modulus>;
  using Sum = FoldedField<Modulus, kBits == 255>;

  FoldedField() = default;
  FoldedField(const FoldedField&) = default;
  template <bool kOther>
    requires(kOther && !kLoose)
  ECSM_INLINE FoldedField(  // NOLINT(google-explicit-constructor)
      const FoldedField<Modulus, kOther>& loose)
      : FoldedField(loose.value_.words) {
    Fold(0);
  }
  // Word by word: a vector load of words that were stored one at a time would stall.
  ECSM_INLINE FoldedField& operator=(const FoldedField& other) {
    ECSM_UNROLL
    for (int i = 0; i < kWords; ++i) value_[i] = other.value_[i];
    return *this;
  }

  static consteval FoldedField Constant(const Int& x) { return FoldedField(x.words); }
  static ECSM_INLINE constexpr FoldedField Zero() { return Constant(Int{}); }
  static ECSM_INLINE constexpr FoldedField One() { return Constant(Int::Of(1)); }

  static FoldedField FromWords(const Words& x) { return Sum(x); }
  ECSM_INLINE Words ToWords() const {
    Proper t = *this;
    const uint64_t zero[kWords] = {};
    limbs::AddModulo<kWords>(t.words(), zero, &Modulus::kValue[0]);
    return t.value_.words;
  }

  // A wrap is worth kWrap. What a tight term leaves after one cannot wrap again. Any other second
  // wrap leaves the value within kWrap of the end that it passed, so the low word takes it without
  // a carry, as it takes the wrap of a sum of two tight terms.
  template <bool kOther>
  ECSM_INLINE Sum operator+(const FoldedField<Modulus, kOther>& b) const {
    constexpr int kTightTerms = int{kTight} + int{FoldedField<Modulus, kOther>::kTight};
    Sum t(value_.words);
    const uint64_t wrap[kWords] = {limbs::Accumulate<false>(t.words(), b.words(), kWrap)};
    if constexpr (kTightTerms == 2) {
      t.value_[0] += wrap[0];
    } else if constexpr (kTightTerms == 1) {
      limbs::Add<kWords>(t.words(), wrap);
    } else {
      const uint64_t again = limbs::Accumulate<false>(t.words(), wrap, kWrap);
      t.value_[0] += again;
    }
    return t;
  }
  template <bool kOther>
  ECSM_INLINE Sum operator-(const FoldedField<Modulus, kOther>& b) const {
    Sum t(value_.words);
    const uint64_t wrap[kWords] = {limbs::Accumulate<true>(t.words(), b.words(), kWrap)};
    if constexpr (FoldedField<Modulus, kOther>::kTight) {
      limbs::Subtract<kWords>(t.words(), wrap);
    } else {
      const uint64_t again = limbs::Accumulate<true>(t.words(), wrap, kWrap);
      t.value_[0] -= again;
    }
    return t;
  }
  ECSM_INLINE Sum operator-() const { return Zero() - *this; }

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

  template <bool kOther>
  ECSM_INLINE Proper operator*(const FoldedField<Modulus, kOther>& b) const {
    if constexpr (kInlineProducts) return Proper::MulInline(value_, b.value_);
    return Proper::MulCall(value_, b.value_);
  }

  friend ECSM_INLINE Proper Square(const FoldedField& a) { return a.Squared(); }

  // a + factor b. In: factor < 2^32.
  friend ECSM_INLINE Proper PlusSmallMultiple(const Proper& a, uint64_t factor,
                                              const FoldedField& b) {
    return b.TimesPlus(factor, a);
  }

#if defined(__ADX__)
  friend ECSM_INLINE FoldedField Select(Mask mask, const FoldedField& a, const FoldedField& b) {
    FoldedField t(b.value_.words);
    asm("testq %4, %4\n cmovnzq %5, %0\n cmovnzq %6, %1\n cmovnzq %7, %2\n cmovnzq %8, %3"
        : "+&r"(t.value_[0]), "+&r"(t.value_[1]), "+&r"(t.value_[2]), "+&r"(t.value_[3])
        : "r"(mask.bits()), "rm"(a.value_[0]), "rm"(a.value_[1]), "rm"(a.value_[2]),
          "rm"(a.value_[3])
        : "cc");
    return t;
  }
#endif

  friend ECSM_INLINE Mask IsZero(const FoldedField& a) { return Int{a.ToWords()}.IsZero(); }

  // 0 for 0.
  friend FoldedField Invert(const FoldedField& a) {
    return FoldedField(InvertModulo<Modulus>(Int{a.ToWords()}).words);
  }

 private:
  friend class FoldedField<Modulus, !kLoose>;

  static constexpr bool kTight = kBits == 255 && !kLoose;
  // 2^256 modulo p.
  static constexpr uint64_t kWrap = kFoldOf<Modulus> << (256 - kBits);
  static_assert((kBits == 255 && kWrap < 64) || (kBits == 256 && kWrap < uint64_t{1} << 33));
#if defined(__ADX__) || defined(ECSM_ARM64)
  static constexpr bool kInlineProducts = true;
#else
  static constexpr bool kInlineProducts = false;
#endif

  ECSM_INLINE constexpr explicit FoldedField(const Words& words) : value_(Int::From(words)) {}
  ECSM_INLINE uint64_t* words() { return &value_[0]; }
  ECSM_INLINE const uint64_t* words() const { return &value_[0]; }

  ECSM_INLINE Proper Squared() const {
    if constexpr (kInlineProducts) return Proper::SquareInline(value_);
    return Proper::SquareCall(value_);
  }

  ECSM_INLINE Proper TimesPlus(uint64_t factor, const Proper& addend) const {
    Proper t(addend.value_.words);
    t.Fold(limbs::MulAddRow<kWords>(t.words(), words(), factor));
    return t;
  }

  // Adds top 2^256, for top <= 2^33.
  ECSM_INLINE void Fold(uint64_t top) {
    if constexpr (kBits == 255) {  // With bit 255 folded too, the result is tight.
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
    FoldedField low(Words{t[0], t[1], t[2], t[3]});
    low.Fold(top);
    return low;
  }

  static ECSM_INLINE FoldedField MulInline(const Int& a, const Int& b) {
    uint64_t t[2 * kWords];
    t[kWords] = limbs::MulRow<kWords>(t, &a[0], b[0]);
    ECSM_UNROLL
    for (int i = 1; i < kWords; ++i) t[kWords + i] = limbs::MulAddRow<kWords>(t + i, &a[0], b[i]);
    return Reduce(t);
  }

  static ECSM_INLINE FoldedField SquareInline(const Int& value) {
    const uint64_t* a = &value[0];
    uint64_t t[2 * kWords] = {};
    t[4] = limbs::MulRow<3>(t + 1, a + 1, a[0]);
    t[5] = limbs::MulAddRow<2>(t + 3, a + 2, a[1]);
    t[6] = limbs::MulAddRow<1>(t + 5, a + 3, a[2]);
    limbs::DoubleAndAddSquares<kWords>(t, a);
    return Reduce(t);
  }

  static ECSM_NOINLINE FoldedField MulCall(const Int& a, const Int& b) { return MulInline(a, b); }
  static ECSM_NOINLINE FoldedField SquareCall(const Int& a) { return SquareInline(a); }

  Int value_;
};

}  // namespace ecsm::inline ECSM_TARGET
