// Field elements whose limbs have spare bits, so that sums need no carries.
//
// Lazy<Rep, kPlus, kMinus> is a sum of kPlus "tight" elements less kMinus others. The counts bound
// both the limbs and the value, and are part of the type: a product carries its operands first
// exactly when Rep says that they would not fit, so no formula can overflow a limb. Assigning to
// Lazy<Rep>, the field type proper, carries too.
#pragma once

#include <algorithm>

#include "field/safegcd.h"
#include "field/uint.h"

namespace ecsm::inline ECSM_TARGET {

struct Excess {
  int plus;
  int minus;
};

// Rep::Tighten is proved for sums of up to this many tight elements.
template <typename Rep>
inline constexpr int kMostTerms = 64;

template <typename Rep, int kPlus = 1, int kMinus = 0>
struct Lazy {
  static_assert(kPlus + kMinus <= kMostTerms<Rep>);

  using Tight = Lazy<Rep>;
  using Limbs = typename Rep::Limbs;
  using Modulus = typename Rep::Modulus;
  using Lanes = typename Rep::Lanes;
  static constexpr int kBits = Modulus::kValue.BitLengthVartime();
  static constexpr int kWords = WordsFor(kBits);
  using Int = Uint<kWords>;
  using Words = typename Lanes::template Integer<kWords>;
  static constexpr Excess kExcess = {kPlus, kMinus};
  static constexpr bool kTight = kPlus == 1 && kMinus == 0;

  Lazy() = default;
  // The limbs that make() returns, built in place.
  template <typename Make>
  ECSM_INLINE constexpr Lazy(std::in_place_t /*tag*/, const Make& make) : limbs(make()) {}
  template <int kP, int kM>
    requires(kTight && (kP != 1 || kM != 0))
  ECSM_INLINE Lazy(const Lazy<Rep, kP, kM>& loose)  // NOLINT(google-explicit-constructor)
      : limbs(Rep::Tighten(loose.limbs)) {}

  static consteval Lazy Constant(const Int& x) {
    Lazy constant{};
    constant.limbs = Rep::Constant(x);
    return constant;
  }
  static ECSM_INLINE Lazy Zero() { return Lazy{}; }
  static ECSM_INLINE const Lazy& One() {
    static constexpr Lazy kOne = Constant(Int::Of(1));
    return kOne;
  }

  static Lazy FromWords(const Words& x) {
    return {std::in_place, [&] { return Rep::FromWords(x); }};
  }
  Words ToWords() const { return Rep::ToWords(Tight(*this).limbs); }

  Limbs limbs;
};

template <typename Rep, int kP, int kM, int kQ, int kN>
ECSM_INLINE auto operator+(const Lazy<Rep, kP, kM>& a, const Lazy<Rep, kQ, kN>& b) {
  Lazy<Rep, kP + kQ, kM + kN> sum;
  ECSM_UNROLL
  for (size_t i = 0; i < sum.limbs.size(); ++i) sum.limbs[i] = a.limbs[i] + b.limbs[i];
  return sum;
}

template <typename Rep, int kP, int kM, int kQ, int kN>
ECSM_INLINE auto operator-(const Lazy<Rep, kP, kM>& a, const Lazy<Rep, kQ, kN>& b) {
  Lazy<Rep, kP + kN, kM + kQ> difference;
  ECSM_UNROLL
  for (size_t i = 0; i < a.limbs.size(); ++i) difference.limbs[i] = a.limbs[i] - b.limbs[i];
  return difference;
}

template <typename Rep, int kP, int kM>
ECSM_INLINE auto operator-(const Lazy<Rep, kP, kM>& a) {
  return Lazy<Rep, 0, 0>{} - a;
}

// A product, tight unless kLoose. A loose one counts as two, so it is carried before it multiplies.
template <bool kLoose, typename Rep, int kP, int kM, int kQ, int kN>
ECSM_INLINE Lazy<Rep, kLoose ? 2 : 1> Multiply(const Lazy<Rep, kP, kM>& a,
                                               const Lazy<Rep, kQ, kN>& b) {
  if constexpr (Rep::CanMultiply({kP, kM}, {kQ, kN})) {
    return {std::in_place, [&]() ECSM_INLINE_LAMBDA {
              const auto& x = Rep::template Operand<kP, kM>(a.limbs);
              const auto& y = Rep::template Operand<kQ, kN>(b.limbs);
              if constexpr (kLoose) {
                return Rep::LooseMul(x, y);
              } else {
                return Rep::Mul(x, y);
              }
            }};
  } else if constexpr (kP + kM >= kQ + kN) {
    return Multiply<kLoose>(Lazy<Rep>(a), b);
  } else {
    return Multiply<kLoose>(a, Lazy<Rep>(b));
  }
}

template <typename Rep, int kP, int kM, int kQ, int kN>
ECSM_INLINE Lazy<Rep> operator*(const Lazy<Rep, kP, kM>& a, const Lazy<Rep, kQ, kN>& b) {
  return Multiply<false>(a, b);
}

template <typename Rep, int kP, int kM>
ECSM_INLINE Lazy<Rep> Square(const Lazy<Rep, kP, kM>& a) {
  if constexpr (Rep::CanSquare({kP, kM})) {
    return {std::in_place, [&]() ECSM_INLINE_LAMBDA {
              return Rep::Square(Rep::template Operand<kP, kM>(a.limbs));
            }};
  } else {
    return Square(Lazy<Rep>(a));
  }
}

// The conversion to a tight element, where Rep makes a call of it that a hot loop would rather not.
template <typename Rep, int kP, int kM>
  requires requires(typename Rep::Limbs a) { Rep::TightenInline(a); }
ECSM_INLINE Lazy<Rep> TightenInline(const Lazy<Rep, kP, kM>& a) {
  return {std::in_place, [&]() ECSM_INLINE_LAMBDA { return Rep::TightenInline(a.limbs); }};
}

template <typename Rep>
concept HasLooseProducts = requires(typename Rep::Limbs a) { Rep::LooseSquare(a); };

template <HasLooseProducts Rep, int kP, int kM, int kQ, int kN>
ECSM_INLINE Lazy<Rep, 2> MulForSum(const Lazy<Rep, kP, kM>& a, const Lazy<Rep, kQ, kN>& b) {
  return Multiply<true>(a, b);
}

template <HasLooseProducts Rep>
ECSM_INLINE Lazy<Rep, 2> SquareForSum(const Lazy<Rep>& a) {
  return {std::in_place, [&]() ECSM_INLINE_LAMBDA { return Rep::LooseSquare(a.limbs); }};
}

template <typename Rep>
concept HasWideProducts = requires(typename Rep::Limbs a) { Rep::WideSquare(a); };

template <HasWideProducts Rep>
ECSM_INLINE auto MulToSubtract(const Lazy<Rep>& a, const Lazy<Rep>& b) {
  return Rep::WideMul(a.limbs, b.limbs);
}

template <HasWideProducts Rep>
ECSM_INLINE auto SquareToSubtract(const Lazy<Rep>& a) {
  return Rep::WideSquare(a.limbs);
}

// In: a and b are tight, or differences of two tight elements.
template <HasWideProducts Rep, int kM, int kN>
  requires(kM <= 1 && kN <= 1)
ECSM_INLINE Lazy<Rep> MulLess(const Lazy<Rep, 1, kM>& a, const Lazy<Rep, 1, kN>& b,
                              const typename Rep::Columns& less) {
  return {std::in_place, [&]() ECSM_INLINE_LAMBDA { return Rep::MulLess(a.limbs, b.limbs, less); }};
}

// In: a product.
template <typename Rep, int kP>
  requires(kP == 1 || (kP == 2 && HasLooseProducts<Rep>))
ECSM_INLINE Lazy<Rep, 2, 0> Half(const Lazy<Rep, kP>& a) {
  return {std::in_place, [&]() ECSM_INLINE_LAMBDA { return Rep::Half(a.limbs); }};
}

template <typename Rep, int kP, int kM>
typename Rep::Lanes::Mask IsZero(const Lazy<Rep, kP, kM>& a) {
  return Rep::IsZero(Lazy<Rep>(a).limbs);
}

// The lanes share one inversion, so none of them may be zero; InvertAll sees to that.
template <typename Rep, int kDistance = Rep::Lanes::kCount / 2>
Lazy<Rep> Invert(const Lazy<Rep>& a) {
  using F = Lazy<Rep>;
  using Lanes = typename F::Lanes;
  if constexpr (kDistance > 0) {
    F partner;
    for (size_t i = 0; i < a.limbs.size(); ++i) {
      partner.limbs[i] =
          Lanes::Gather([&](int lane) { return Lanes::Get(a.limbs[i], lane ^ kDistance); });
    }
    return Invert<Rep, kDistance / 2>(a * partner) * partner;
  } else {  // Every lane holds the same value.
    typename F::Words words = a.ToWords();
    typename F::Int value;
    for (int i = 0; i < F::kWords; ++i) value[i] = Lanes::Get(words[i], 0);
    value = InvertModulo<typename F::Modulus>(value);
    for (int i = 0; i < F::kWords; ++i) words[i] = typename Lanes::Word{} + value[i];
    return F::FromWords(words);
  }
}

}  // namespace ecsm::inline ECSM_TARGET
