// P-256 of NIST SP 800-186.
#pragma once

#include "parameters/family.h"

namespace ecsm::inline ECSM_TARGET {

struct P256 {
  static constexpr Curve kId = Curve::kP256;
  static constexpr Family kFamily = Family::kPrime;
  using Modulus = P256Prime;
  using Int = Uint<4>;

  static constexpr int kA = -3;
  static constexpr Int kB =
      Int::FromHex("5ac635d8aa3a93e7b3ebbd55769886bc651d06b0cc53b0f63bce3c3e27d2604b");
  static constexpr Int kGx =
      Int::FromHex("6b17d1f2e12c4247f8bce6e563a440f277037d812deb33a0f4a13945d898c296");
  static constexpr Int kGy =
      Int::FromHex("4fe342e2fe1a7f9b8ee7eb4a7c0f9e162bce33576b315ececbb6406837bf51f5");
  static constexpr Int kOrder =
      Int::FromHex("ffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc632551");
  static constexpr int kCofactor = 1;
};

}  // namespace ecsm::inline ECSM_TARGET
