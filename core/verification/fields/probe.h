// A field type as a plain function, so that one test can hold them all to OpenSSL.
#pragma once

#include <array>
#include <span>

#include "kernels/kernel.h"

namespace ecsm::test {

struct FieldCase {
  Words a, b;

  // Outputs. From `difference` on, they are for prime fields only.
  Words sum, product, square, inverse;  // Of a; 1 if it is zero.
  bool equal;
  Words difference;
  Words loose_product;  // (a - 3b)(2a + b), whose factors a lazy field has not carried.
  Words of_products;  // With p = ab and s = aa, (p + s + p)(p - s - p) - (2p + 2s) + (p - (p + s)).
  Words less_square;  // (a - b)(b - a) - aa, which a field may reduce only once.
  Words less_product;  // a(a - b) - ab, likewise.
};

struct FieldProbe {
  const char* name;
  Words modulus;  // A prime, or a polynomial.
  bool binary;
  int radix_bits;  // The field may keep x as x 2^radix_bits.
  // In: a multiple of 8 cases.
  void (*evaluate)(std::span<FieldCase> cases);
};

}  // namespace ecsm::test
