// edwards25519 of RFC 8032: -x^2 + y^2 = 1 + d x^2 y^2, with cofactor 8.
#pragma once

#include "field/folded_moduli.h"
#include "parameters/family.h"

namespace ecsm::inline ECSM_TARGET {

struct Ed25519 {
  static constexpr Curve kId = Curve::kEd25519;
  using Modulus = Prime25519;
  using Int = Uint<4>;

  // -121665 / 121666.
  static constexpr Int kD =
      Int::FromHex("52036cee2b6ffe738cc740797779e89800700a4d4141d8ab75eb4dca135978a3");
  static constexpr Int kGx =
      Int::FromHex("216936d3cd6e53fec0a4e231fdd6dc5c692cc7609525a7b2c9562d608f25d51a");
  static constexpr Int kGy =
      Int::FromHex("6666666666666666666666666666666666666666666666666666666666666658");
  static constexpr Int kOrder =
      Int::FromHex("1000000000000000000000000000000014def9dea2f79cd65812631a5cf5d3ed");
  static constexpr Int kRootOfMinusOne =
      Int::FromHex("2b8324804fc1df0b2b4d00993dfbd7a72f431806ad2fe478c4ee1b274a0ea0b0");
};

}  // namespace ecsm::inline ECSM_TARGET
