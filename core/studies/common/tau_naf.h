// Non-adjacent forms in the radix s of a Koblitz curve (Solinas, 2000), where s^2 = s - 2. The core
// has one width; a short part of a scalar wants a smaller table.
#pragma once

#include <vector>

#include "common/integers.h"

namespace ecsm::studies {

// The lowest first. Each is 0 or odd, and names entry |digit| / 2 of a table, or its negative.
using Digits = std::vector<int8_t>;

class TauNaf {
 public:
  // For y^2 + xy = x^3 + ax^2 + 1 over GF(2^degree).
  TauNaf(int degree, int a);

  // At most length() digits, below 2^(width - 1) in magnitude. The width is 2, 4 or 5.
  Digits Recode(const Number& k, int width) const;
  int length() const { return degree_ + 8; }

  // Fills in the points of the digits 3, 5, ... from that of 1, with one addition each.
  static void Tabulate(const Group& group, std::span<Point> table);

 private:
  int degree_;
  // delta = d0 + d1 s, which annihilates the subgroup, and its norm, the subgroup's order.
  mpz_class d0_, d1_, norm_;
};

}  // namespace ecsm::studies
