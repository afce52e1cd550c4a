// P-384 of NIST SP 800-186.
#pragma once

#include "parameters/family.h"

namespace ecsm::inline ECSM_TARGET {

struct P384 {
  static constexpr Curve kId = Curve::kP384;
  static constexpr Family kFamily = Family::kPrime;
  using Modulus = P384Prime;
  using Int = Uint<6>;

  static constexpr int kA = -3;
  static constexpr Int kB = Int::FromHex(
      "b3312fa7e23ee7e4988e056be3f82d19"
      "181d9c6efe8141120314088f5013875ac656398d8a2ed19d2a85c8edd3ec2aef");
  static constexpr Int kGx = Int::FromHex(
      "aa87ca22be8b05378eb1c71ef320ad74"
      "6e1d3b628ba79b9859f741e082542a385502f25dbf55296c3a545e3872760ab7");
  static constexpr Int kGy = Int::FromHex(
      "3617de4a96262c6f5d9e98bf9292dc29"
      "f8f41dbd289a147ce9da3113b5f0b8c00a60b1ce1d7e819d7a431d7c90ea0e5f");
  static constexpr Int kOrder = Int::FromHex(
      "ffffffffffffffffffffffffffffffff"
      "ffffffffffffffffc7634d81f4372ddf581a0db248b0a77aecec196accc52973");
  static constexpr int kCofactor = 1;
};

}  // namespace ecsm::inline ECSM_TARGET
