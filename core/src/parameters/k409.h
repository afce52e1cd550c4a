// K-409 of NIST SP 800-186.
#pragma once

#include "parameters/family.h"

namespace ecsm::inline ECSM_TARGET {

struct K409 {
  static constexpr Curve kId = Curve::kK409;
  static constexpr Family kFamily = Family::kKoblitz;
  using Modulus = Polynomial409;
  using Int = Uint<7>;

  static constexpr int kA = 0;
  static constexpr Int kB = Int::Of(1);
  static constexpr Int kFourthRootOfB = Int::Of(1);
  static constexpr Int kGx = Int::FromHex(
      "60f05f658f49c1ad3ab1890f7184210efd0987"
      "e307c84c27accfb8f9f67cc2c460189eb5aaaa62ee222eb1b35540cfe9023746");
  static constexpr Int kGy = Int::FromHex(
      "1e369050b7c4e42acba1dacbf04299c3460782f"
      "918ea427e6325165e9ea10e3da5f6c42e9c55215aa9ca27a5863ec48d8e0286b");
  static constexpr Int kOrder = Int::FromHex(
      "7fffffffffffffffffffffffffffffffffffff"
      "fffffffffffffe5f83b2d4ea20400ec4557d5ed3e3e7ca5b4b5c83b8e01e5fcf");
  static constexpr int kCofactor = 4;
};

}  // namespace ecsm::inline ECSM_TARGET
