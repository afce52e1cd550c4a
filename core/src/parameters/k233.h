// K-233 of NIST SP 800-186.
#pragma once

#include "parameters/family.h"

namespace ecsm::inline ECSM_TARGET {

struct K233 {
  static constexpr Curve kId = Curve::kK233;
  static constexpr Family kFamily = Family::kKoblitz;
  using Modulus = Polynomial233;
  using Int = Uint<4>;

  static constexpr int kA = 0;
  static constexpr Int kB = Int::Of(1);
  static constexpr Int kFourthRootOfB = Int::Of(1);
  static constexpr Int kGx =
      Int::FromHex("17232ba853a7e731af129f22ff4149563a419c26bf50a4c9d6eefad6126");
  static constexpr Int kGy =
      Int::FromHex("1db537dece819b7f70f555a67c427a8cd9bf18aeb9b56e0c11056fae6a3");
  static constexpr Int kOrder =
      Int::FromHex("8000000000000000000000000000069d5bb915bcd46efb1ad5f173abdf");
  static constexpr int kCofactor = 4;
};

}  // namespace ecsm::inline ECSM_TARGET
