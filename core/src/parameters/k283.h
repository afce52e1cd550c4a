// K-283 of NIST SP 800-186.
#pragma once

#include "parameters/family.h"

namespace ecsm::inline ECSM_TARGET {

struct K283 {
  static constexpr Curve kId = Curve::kK283;
  static constexpr Family kFamily = Family::kKoblitz;
  using Modulus = Polynomial283;
  using Int = Uint<5>;

  static constexpr int kA = 0;
  static constexpr Int kB = Int::Of(1);
  static constexpr Int kFourthRootOfB = Int::Of(1);
  static constexpr Int kGx = Int::FromHex(
      "503213f"
      "78ca44883f1a3b8162f188e553cd265f23c1567a16876913b0c2ac2458492836");
  static constexpr Int kGy = Int::FromHex(
      "1ccda38"
      "0f1c9e318d90f95d07e5426fe87e45c0e8184698e45962364e34116177dd2259");
  static constexpr Int kOrder = Int::FromHex(
      "1ffffff"
      "ffffffffffffffffffffffffffffe9ae2ed07577265dff7f94451e061e163c61");
  static constexpr int kCofactor = 4;
};

}  // namespace ecsm::inline ECSM_TARGET
