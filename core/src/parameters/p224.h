// P-224 of NIST SP 800-186.
#pragma once

#include "parameters/family.h"

namespace ecsm::inline ECSM_TARGET {

struct P224 {
  static constexpr Curve kId = Curve::kP224;
  static constexpr Family kFamily = Family::kPrime;
  using Modulus = P224Prime;
  using Int = Uint<4>;

  static constexpr int kA = -3;
  static constexpr Int kB =
      Int::FromHex("b4050a850c04b3abf54132565044b0b7d7bfd8ba270b39432355ffb4");
  static constexpr Int kGx =
      Int::FromHex("b70e0cbd6bb4bf7f321390b94a03c1d356c21122343280d6115c1d21");
  static constexpr Int kGy =
      Int::FromHex("bd376388b5f723fb4c22dfe6cd4375a05a07476444d5819985007e34");
  static constexpr Int kOrder =
      Int::FromHex("ffffffffffffffffffffffffffff16a2e0b8f03e13dd29455c5c2a3d");
  static constexpr int kCofactor = 1;
};

}  // namespace ecsm::inline ECSM_TARGET
