// One element modulo an odd prime, in full 64-bit words and always reduced. It is in Montgomery's
// form, except modulo P-384's prime.
//
// Every field type has this interface: Lanes and Mask; Zero, One and Constant; FromWords and
// ToWords; + - * and Square; IsZero; Invert. Select comes from ct/mask.h.
#pragma once

#include "field/moduli.h"
#include "field/safegcd.h"
#include "field/uint.h"

#if defined(__ADX__) && defined(__BMI2__)
#include "field/limbs_adx.h"
#elif defined(ECSM_ARM64)
#include "field/limbs_arm64.h"
#else
#include "field/limbs_portable.h"
#endif

namespace ecsm::inline ECSM_TARGET {

template <typename ModulusType>
class PrimeField {
 public:
  using Modulus = ModulusType;
  using Lanes = OneLane;
  static constexpr int kBits = Modulus::kValue.BitLengthVartime();
  static constexpr int kWords = WordsFor(kBits);
  using Int = Uint<kWords>;
  using Words = Lanes::Integer<kWords>;

  PrimeField() = default;
  PrimeField(const PrimeField&) = default;
  // Word by word, as in Copy.
  ECSM_INLINE PrimeField& operator=(const PrimeField& other) {
    ECSM_UNROLL
    for (int i = 0; i < kWords; ++i) value_[i] = other.value_[i];
    return *this;
  }

  static consteval PrimeField Constant(const Int& x) {
    return PrimeField(ShiftModulo(x, kRadixBits, kP));
  }
  static ECSM_INLINE constexpr PrimeField Zero() { return PrimeField(Int{}); }
  static ECSM_INLINE constexpr PrimeField One() { return Constant(Int::Of(1)); }

  // In: below the modulus.
  static PrimeField FromWords(const Words& x) {
    static constexpr PrimeField kRadix = Constant(One().value_);
    return MulCall(PrimeField(Int{x}), kRadix);
  }
  Words ToWords() const { return MulCall(*this, PrimeField(Int::Of(1))).value_.words; }

  // x times a constant that is not 0, which saves converting it. In: below the modulus.
  static PrimeField FromWordsScaled(const Words& x) { return PrimeField(Int{x}); }

  // (*this) x + y on plain integers, which saves converting them. In: x and y below the modulus.
  Int MulAddPlain(const Int& x, const Int& y) const {
    return (MulCall(*this, PrimeField(x)) + PrimeField(y)).value_;
  }

  friend ECSM_INLINE PrimeField operator+(const PrimeField& a, const PrimeField& b) {
    Int t = Copy(a.value_);
    AddModulo(t, &b.value_[0]);
    return PrimeField(t);
  }

  friend ECSM_INLINE PrimeField operator-(const PrimeField& a, const PrimeField& b) {
    Int t = Copy(a.value_);
    AddModulusIf(limbs::Subtract<kWords>(&t[0], &b.value_[0]), t);
    return PrimeField(t);
  }

  friend ECSM_INLINE PrimeField operator-(const PrimeField& a) { return Zero() - a; }

  friend ECSM_INLINE PrimeField Half(const PrimeField& a) {
    Int t = Copy(a.value_);
    const uint64_t carry = AddModulusIf(Mask::FromLowBit(t[0]).bits(), t);
    t = t >> 1;
    t[kWords - 1] |= carry << 63;
    return PrimeField(t);
  }

  friend ECSM_INLINE PrimeField operator*(const PrimeField& a, const PrimeField& b) {
    if constexpr (kInlineProducts) return MulInline(a, b);
    return MulCall(a, b);
  }

  friend ECSM_INLINE PrimeField Square(const PrimeField& a) {
    if constexpr (kInlineProducts) return SquareInline(a);
    return SquareCall(a);
  }

  friend ECSM_INLINE Mask IsZero(const PrimeField& a) { return a.value_.IsZero(); }

  // 0 for 0.
  friend PrimeField Invert(const PrimeField& a) {
    static constexpr PrimeField kRadixSquared = Constant(Constant(One().value_).value_);
    return MulCall(PrimeField(InvertModulo<Modulus>(a.value_)), kRadixSquared);
  }

 private:
  static constexpr Int kP = Modulus::kValue;
  // Modulo P-384's prime, folding has a shorter chain than Montgomery's reduction. The radix is 1.
  static constexpr bool kFolds = std::is_same_v<Modulus, P384Prime>;
  static constexpr int kRadixBits = kFolds ? 0 : 64 * kWords;
  static constexpr bool kHasShortcut =
      requires(uint64_t* t) { limbs::MontgomeryShortcut<Modulus>::Step(t); };
  // Where a product is so short that a call would cost a tenth of it.
  static constexpr bool kInlineProducts = kHasShortcut;

  ECSM_INLINE constexpr explicit PrimeField(const Int& value) : value_(Copy(value)) {}

  // Word by word: a vector load of words that were stored one at a time would stall.
  static ECSM_INLINE constexpr Int Copy(const Int& x) { return Int::From(x.words); }

  static ECSM_INLINE uint64_t AddModulusIf(uint64_t mask, Int& t) {
    Int addend;
    ECSM_UNROLL
    for (int i = 0; i < kWords; ++i) addend[i] = kP[i] & mask;
    return limbs::Add<kWords>(&t[0], &addend[0]);
  }

  // t = (t + b) mod p, given t + b < 2p.
  static ECSM_INLINE void AddModulo(Int& t, const uint64_t* b) {
    if constexpr (kWords > 6) {  // Two copies of t would not fit the registers.
      static_assert(kBits < kRadixBits, "the sum must not carry");
      limbs::Add<kWords>(&t[0], b);
      AddModulusIf(limbs::Subtract<kWords>(&t[0], &kP[0]), t);
    } else {
      limbs::AddModulo<kWords>(&t[0], b, &kP[0]);
    }
  }

  // h[0..3) times c = 2^384 - p = 2^128 + c[1] 2^64 + c[0]. Out: below 2^321.
  static ECSM_INLINE Int Folded(const uint64_t* h) {
    Int y;
    if constexpr (kArm64) {  // Shifts are cheaper there: c = 2^128 + 1 + 2^32 (2^64 - 1).
      y = Int{{h[0], h[1], h[2]}};
      const Int shifted = y << 32;
      y[5] = limbs::Add<3>(&y[2], h);
      limbs::Add<5>(&y[1], &shifted[0]);
      limbs::Subtract<6>(&y[0], &shifted[0]);
    } else {
      y[3] = limbs::MulRow<3>(&y[0], h, (-kP)[0]);
      y[4] = limbs::MulAddRow<3>(&y[1], h, (-kP)[1]);
      y[5] = limbs::Add<3>(&y[2], h);
    }
    return y;
  }

  // Folds the top three words, and then the next three with the carry that came out of them.
  static ECSM_INLINE PrimeField Reduce(uint64_t* t)
    requires kFolds
  {
    const Int first = Folded(t + 9);
    const uint64_t carried = Mask::FromLowBit(limbs::Add<6>(t + 3, &first[0])).bits();
    const uint64_t c[3] = {(-kP)[0] & carried, (-kP)[1] & carried, 1 & carried};
    Int second = Folded(t + 6);
    limbs::Add<3>(&second[3], c);
    AddModulo(second, t);  // Below 2^384 + 2^322.
    return PrimeField(second);
  }

  // In: a product of two reduced values, in 2 kWords words.
  static ECSM_INLINE PrimeField Reduce(uint64_t* t)
    requires(!kFolds)
  {
    Int low;
    // Divides the low half alone by the radix, which leaves at most p; the high half is below p.
    ECSM_UNROLL
    for (int i = 0; i < kWords; ++i) low[i] = t[i];
    ECSM_UNROLL
    for (int step = 0; step < kWords; ++step) {
      uint64_t top;
      if constexpr (kHasShortcut) {
        top = limbs::MontgomeryShortcut<Modulus>::Step(&low[0]);
      } else {
        constexpr uint64_t kFactor = -InverseModWord(kP[0]);
        top = limbs::MulAddRow<kWords>(&low[0], &kP[0], low[0] * kFactor);
      }
      ECSM_UNROLL
      for (int i = 1; i < kWords; ++i) low[i - 1] = low[i];  // Word by word, as in Copy.
      low[kWords - 1] = top;
    }
    AddModulo(low, t + kWords);
    return PrimeField(low);
  }

  static ECSM_INLINE PrimeField MulInline(const PrimeField& a, const PrimeField& b) {
    uint64_t t[2 * kWords];
    t[kWords] = limbs::MulRow<kWords>(t, &a.value_[0], b.value_[0]);
    ECSM_UNROLL
    for (int i = 1; i < kWords; ++i) {
      t[kWords + i] = limbs::MulAddRow<kWords>(t + i, &a.value_[0], b.value_[i]);
    }
    return Reduce(t);
  }

  static ECSM_INLINE PrimeField SquareInline(const PrimeField& element) {
    const uint64_t* a = &element.value_[0];
    uint64_t t[2 * kWords];
    t[0] = t[2 * kWords - 1] = 0;
    t[kWords] = limbs::MulRow<kWords - 1>(t + 1, a + 1, a[0]);
    Unroll<kWords - 2>([&](auto row) ECSM_INLINE_LAMBDA {
      constexpr int i = row + 1;
      t[kWords + i] = limbs::MulAddRow<kWords - 1 - i>(t + 2 * i + 1, a + i + 1, a[i]);
    });
    limbs::DoubleAndAddSquares<kWords>(t, a);
    return Reduce(t);
  }

  static ECSM_NOINLINE PrimeField MulCall(const PrimeField& a, const PrimeField& b) {
    return MulInline(a, b);
  }
  static ECSM_NOINLINE PrimeField SquareCall(const PrimeField& a) { return SquareInline(a); }

  Int value_;
};

}  // namespace ecsm::inline ECSM_TARGET
