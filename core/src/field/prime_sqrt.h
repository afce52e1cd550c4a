// Square roots modulo a prime, for decompressing public points.
#pragma once

#include <array>
#include <bit>
#include <optional>
#include <utility>

#include "field/uint.h"

namespace ecsm::inline ECSM_TARGET {

// For exponents made of a few long runs of ones, the first the longest, as those of roots are: it
// takes a squaring for each bit, and a few products for each run.
template <typename F>
F PowVartime(const F& base, const typename F::Int& exponent) {
  // a^(2^count) b.
  const auto shift_in = [](F a, int count, const F& b) ECSM_NOINLINE -> F {
    for (int i = 0; i < count; ++i) a = Square(a);
    return a * b;
  };
  int left = exponent.BitLengthVartime();
  if (left == 0) return F::One();
  // Passes the run of this bit that comes next, and returns its length.
  const auto take_run = [&](uint64_t bit) {
    const int start = left;
    while (left > 0 && exponent.Bits(left - 1, 1) == bit) --left;
    return start - left;
  };

  // The exponent of blocks[j] is 2^j ones.
  std::array<F, std::bit_width(64U * F::kWords)> blocks;
  blocks[0] = base;
  int ones = take_run(1);
  int top = 0;
  for (; 2 << top <= ones; ++top) blocks[top + 1] = shift_in(blocks[top], 1 << top, blocks[top]);
  F power = blocks[top];
  ones -= 1 << top;
  int zeros = 0;
  do {
    for (int j = top; j >= 0; --j) {
      for (; ones >= 1 << j; ones -= 1 << j) {
        power = shift_in(power, std::exchange(zeros, 0) + (1 << j), blocks[j]);
      }
    }
    zeros = take_run(0);
    ones = take_run(1);
  } while (ones > 0);
  return zeros > 0 ? shift_in(power, zeros, F::One()) : power;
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
