// Recodings, and left-to-right multiplication on one thread: every paper's baseline.
#pragma once

#include "common/curve.h"

namespace ecsm::studies {

// A width w stands for digits below 2^(w - 1) in magnitude, with w - 1 zeros after each.
inline constexpr int kBinary = 1;  // Except this one: plain bits.
inline constexpr int kNaf = 2;

constexpr size_t TableSize(int width) { return width <= kNaf ? 1 : size_t{1} << (width - 2); }

// Bits [low, high) of k, as a number of their own: high - low digits, and one more unless kBinary.
Digits Recode(const Number& k, int low, int high, int width);

// The sum of digit i times radix^i times p. The width is at most 5.
Point MulDigits(const StudyCurve& curve, std::span<const int8_t> digits, int width, const Point& p);

// The whole of k p. Not on a Koblitz curve.
inline Coordinates MulByNaf(const StudyCurve& curve, const Number& k, int width, const Point& p) {
  return curve.group->Export(MulDigits(curve, Recode(k, 0, curve.bits, width), width, p));
}

}  // namespace ecsm::studies
