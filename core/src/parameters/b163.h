// B-163 of NIST SP 800-186.
#pragma once

#include "parameters/family.h"

namespace ecsm::inline ECSM_TARGET {

struct B163 {
  static constexpr Curve kId = Curve::kB163;
  static constexpr Family kFamily = Family::kBinary;
  using Modulus = Polynomial163;
  using Int = Uint<3>;

  static constexpr int kA = 1;
  static constexpr Int kB = Int::FromHex("20a601907b8c953ca1481eb10512f78744a3205fd");
  static constexpr Int kFourthRootOfB = Int::FromHex("72c4e1ef7cb2f3a035d33104294159609138bb404");
  static constexpr Int kGx = Int::FromHex("3f0eba16286a2d57ea0991168d4994637e8343e36");
  static constexpr Int kGy = Int::FromHex("d51fbc6c71a0094fa2cdd545b11c5c0c797324f1");
  static constexpr Int kOrder = Int::FromHex("40000000000000000000292fe77e70c12a4234c33");
  static constexpr int kCofactor = 2;
};

}  // namespace ecsm::inline ECSM_TARGET
