// secp256k1 of SEC 2.
#pragma once

#include "field/folded_moduli.h"
#include "parameters/family.h"

namespace ecsm::inline ECSM_TARGET {

struct Secp256k1 {
  static constexpr Curve kId = Curve::kSecp256k1;
  static constexpr Family kFamily = Family::kPrime;
  using Modulus = Secp256k1Prime;
  using Int = Uint<4>;

  static constexpr int kA = 0;
  static constexpr Int kB = Int::Of(7);
  static constexpr Int kGx =
      Int::FromHex("79be667ef9dcbbac55a06295ce870b07029bfcdb2dce28d959f2815b16f81798");
  static constexpr Int kGy =
      Int::FromHex("483ada7726a3c4655da4fbfc0e1108a8fd17b448a68554199c47d08ffb10d4b8");
  static constexpr Int kOrder =
      Int::FromHex("fffffffffffffffffffffffffffffffebaaedce6af48a03bbfd25e8cd0364141");
  static constexpr int kCofactor = 1;

  // (beta x, y) is lambda (x, y), where beta and lambda are cube roots of 1.
  static constexpr Int kBeta =
      Int::FromHex("7ae96a2b657c07106e64479eac3434e99cf0497512f58995c1396c28719501ee");
  // (a1, -b1) and (a2, a1) are a reduced basis of the pairs (a, b) with a + b lambda = 0.
  static constexpr Int kA1 = Int::FromHex("3086d221a7d46bcde86c90e49284eb15");
  static constexpr Int kB1 = Int::FromHex("e4437ed6010e88286f547fa90abfe4c3");
  static constexpr Int kA2 = kA1 + kB1;
  // 2^384 a1 / order and 2^384 b1 / order, to the nearest integer.
  static constexpr Int kA1OverOrder =
      Int::FromHex("3086d221a7d46bcde86c90e49284eb153daa8a1471e8ca7fe893209a45dbb031");
  static constexpr Int kB1OverOrder =
      Int::FromHex("e4437ed6010e88286f547fa90abfe4c4221208ac9df506c61571b4ae8ac47f71");
};

}  // namespace ecsm::inline ECSM_TARGET
