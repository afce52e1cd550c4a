// P-521 of NIST SP 800-186.
#pragma once

#include "parameters/family.h"

namespace ecsm::inline ECSM_TARGET {

struct P521 {
  static constexpr Curve kId = Curve::kP521;
  static constexpr Family kFamily = Family::kPrime;
  using Modulus = P521Prime;
  using Int = Uint<9>;

  static constexpr int kA = -3;
  static constexpr Int kB = Int::FromHex(
      "51"
      "953eb9618e1c9a1f929a21a0b68540eea2da725b99b315f3b8b489918ef109e1"
      "56193951ec7e937b1652c0bd3bb1bf073573df883d2c34f1ef451fd46b503f00");
  static constexpr Int kGx = Int::FromHex(
      "c6"
      "858e06b70404e9cd9e3ecb662395b4429c648139053fb521f828af606b4d3dba"
      "a14b5e77efe75928fe1dc127a2ffa8de3348b3c1856a429bf97e7e31c2e5bd66");
  static constexpr Int kGy = Int::FromHex(
      "118"
      "39296a789a3bc0045c8a5fb42c7d1bd998f54449579b446817afbd17273e662c"
      "97ee72995ef42640c550b9013fad0761353c7086a272c24088be94769fd16650");
  static constexpr Int kOrder = Int::FromHex(
      "1ff"
      "fffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffa"
      "51868783bf2f966b7fcc0148f709a5d03bb5c9b8899c47aebb6fb71e91386409");
  static constexpr int kCofactor = 1;
};

}  // namespace ecsm::inline ECSM_TARGET
