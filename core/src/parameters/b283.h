// B-283 of NIST SP 800-186.
#pragma once

#include "parameters/family.h"

namespace ecsm::inline ECSM_TARGET {

struct B283 {
  static constexpr Curve kId = Curve::kB283;
  static constexpr Family kFamily = Family::kBinary;
  using Modulus = Polynomial283;
  using Int = Uint<5>;

  static constexpr int kA = 1;
  static constexpr Int kB = Int::FromHex(
      "27b680a"
      "c8b8596da5a4af8a19a0303fca97fd7645309fa2a581485af6263e313b79a2f5");
  static constexpr Int kFourthRootOfB = Int::FromHex(
      "3d8c93d"
      "3b0ea81d9294034d7ee3135d0ac5fc8d9cb0276f7211f880f0d81ca4c6e87b38");
  static constexpr Int kGx = Int::FromHex(
      "5f93925"
      "8db7dd90e1934f8c70b0dfec2eed25b8557eac9c80e2e198f8cdbecd86b12053");
  static constexpr Int kGy = Int::FromHex(
      "3676854"
      "fe24141cb98fe6d4b20d02b4516ff702350eddb0826779c813f0df45be8112f4");
  static constexpr Int kOrder = Int::FromHex(
      "3ffffff"
      "ffffffffffffffffffffffffffffef90399660fc938a90165b042a7cefadb307");
  static constexpr int kCofactor = 2;
};

}  // namespace ecsm::inline ECSM_TARGET
