// Robert's two curves over 2^255 - 19. Neither is a standard. He gives no base points, so these are
// the points of least positive x and even y, times the cofactor.
#pragma once

#include "parameters/family.h"

namespace ecsm::inline ECSM_TARGET {

struct RobertPrime {
  static constexpr auto kValue = (Uint<4>::Of(1) << 255) - Uint<4>::Of(19);
};

// y^2 = x^3 - 3x + b.
struct W255 {
  static constexpr Family kFamily = Family::kPrime;
  using Modulus = RobertPrime;
  using Int = Uint<4>;

  static constexpr int kA = -3;
  static constexpr Int kB =
      Int::FromHex("1d09bac9ffe9e7f8284aed0442552779bcdef2e62b9cb1d568513fa798b94003");
  static constexpr Int kGx = Int::Of(1);
  static constexpr Int kGy =
      Int::FromHex("6d48c9060e0114d55488038f6d40bdcf1cf7558c31577971bae016c101bd3e3c");
  static constexpr Int kOrder =
      Int::FromHex("800000000000000000000000000000012c18945a05ad7f2edf026258ea5288ef");
};

// y^2 = x^4 + 2Ax^2 + 1 with A = -3 theta / 4, of cofactor 4.
struct Q255 {
  static constexpr Family kFamily = Family::kPrime;
  using Modulus = RobertPrime;
  using Int = Uint<4>;

  static constexpr Int kTheta =
      Int::FromHex("1731beeea2156180446f9e5ab64af78d4ed3e0eb68d5070c10ef2468b910d5f7");
  static constexpr Int kA =
      Int::FromHex("0e9ab0cd066ff6dfccac493bf747c65604e1174f71603ab6f34ca4b175335f82");
  static constexpr Int kGx =
      Int::FromHex("5de4c8478bcd488c1d30000910b75047418ff46ab033e233b88faa1da936a8b9");
  static constexpr Int kGy =
      Int::FromHex("3c89cdcb58ce4c060dbef259e2d241719cd4df1c94ef35c8df66d258680895cb");
  static constexpr Int kOrder =
      Int::FromHex("20000000000000000000000000000000099caf6ed07cc4e431549f2adb8a09d1");
};

}  // namespace ecsm::inline ECSM_TARGET
