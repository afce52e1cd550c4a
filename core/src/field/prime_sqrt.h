// Square roots modulo a prime, for decompressing public points.
#pragma once

#include <array>
#include <optional>

#include "field/uint.h"

namespace ecsm::inline ECSM_TARGET {

template <typename F>
F PowVartime(const F& base, const typename F::Int& exponent) {
  std::array<F, 16> powers;
  powers[0] = F::One();
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * base;
  F power = F::One();
  for (int position = exponent.BitLengthVartime() / 4 * 4; position >= 0; position -= 4) {
    for (int i = 0; i < 4; ++i) power = Square(power);
    if (const uint64_t digit = exponent.Bits(position, 4)) power = power * powers[digit];
  }
  return power;
}

// Tonelli and Shanks, with p - 1 = 2^s q. When s = 1, as on every curve but P-224, it is one power.
template <typename F>
std::optional<F> SqrtVartime(const F& a) {
  static constexpr auto kP = F::Modulus::kValue;
  static constexpr int kS = [] {
    int s = 1;
    while (kP.Bits(s, 1) == 0) ++s;
    return s;
  }();
  const auto is_one = [](const F& x) { return IsSetVartime(IsZero(x - F::One())); };
  static const F kRootOfUnity = [&] {  // Of order 2^s.
    F non_square = F::One();
    while (is_one(PowVartime(non_square, kP >> 1))) non_square = non_square + F::One();
    return PowVartime(non_square, kP >> kS);
  }();

  if (IsSetVartime(IsZero(a))) return a;
  const F power = PowVartime(a, kP >> (kS + 1));
  F root = power * a;
  F error = power * root;  // root^2 = a error, and the order of error divides 2^bound.
  F unity = kRootOfUnity;
  for (int bound = kS; !is_one(error);) {
    int order = 0;
    for (F x = error; !is_one(x); x = Square(x)) ++order;
    if (order == bound) return std::nullopt;
    for (; bound > order + 1; --bound) unity = Square(unity);
    root = root * unity;
    unity = Square(unity);
    error = error * unity;
    bound = order;
  }
  return root;
}

}  // namespace ecsm::inline ECSM_TARGET
