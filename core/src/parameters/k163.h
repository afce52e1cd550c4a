// K-163 of NIST SP 800-186.
#pragma once

#include "parameters/family.h"

namespace ecsm::inline ECSM_TARGET {

struct K163 {
  static constexpr Curve kId = Curve::kK163;
  static constexpr Family kFamily = Family::kKoblitz;
  using Modulus = Polynomial163;
  using Int = Uint<3>;

  static constexpr int kA = 1;
  static constexpr Int kB = Int::Of(1);
  static constexpr Int kFourthRootOfB = Int::Of(1);
  static constexpr Int kGx = Int::FromHex("2fe13c0537bbc11acaa07d793de4e6d5e5c94eee8");
  static constexpr Int kGy = Int::FromHex("289070fb05d38ff58321f2e800536d538ccdaa3d9");
  static constexpr Int kOrder = Int::FromHex("4000000000000000000020108a2e0cc0d99f8a5ef");
  static constexpr int kCofactor = 2;
};

}  // namespace ecsm::inline ECSM_TARGET
