// P-192 of NIST SP 800-186.
#pragma once

#include "parameters/family.h"

namespace ecsm::inline ECSM_TARGET {

struct P192 {
  static constexpr Curve kId = Curve::kP192;
  static constexpr Family kFamily = Family::kPrime;
  using Modulus = P192Prime;
  using Int = Uint<3>;

  static constexpr int kA = -3;
  static constexpr Int kB = Int::FromHex("64210519e59c80e70fa7e9ab72243049feb8deecc146b9b1");
  static constexpr Int kGx = Int::FromHex("188da80eb03090f67cbf20eb43a18800f4ff0afd82ff1012");
  static constexpr Int kGy = Int::FromHex("7192b95ffc8da78631011ed6b24cdd573f977a11e794811");
  static constexpr Int kOrder = Int::FromHex("ffffffffffffffffffffffff99def836146bc9b1b4d22831");
  static constexpr int kCofactor = 1;
};

}  // namespace ecsm::inline ECSM_TARGET
