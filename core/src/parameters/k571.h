// K-571 of NIST SP 800-186.
#pragma once

#include "parameters/family.h"

namespace ecsm::inline ECSM_TARGET {

struct K571 {
  static constexpr Curve kId = Curve::kK571;
  static constexpr Family kFamily = Family::kKoblitz;
  using Modulus = Polynomial571;
  using Int = Uint<9>;

  static constexpr int kA = 0;
  static constexpr Int kB = Int::Of(1);
  static constexpr Int kFourthRootOfB = Int::Of(1);
  static constexpr Int kGx = Int::FromHex(
      "26eb7a859923fbc"
      "82189631f8103fe4ac9ca2970012d5d46024804801841ca44370958493b205e6"
      "47da304db4ceb08cbbd1ba39494776fb988b47174dca88c7e2945283a01c8972");
  static constexpr Int kGy = Int::FromHex(
      "349dc807f4fbf37"
      "4f4aeade3bca95314dd58cec9f307a54ffc61efc006d8a2c9d4979c0ac44aea7"
      "4fbebbb9f772aedcb620b01a7ba7af1b320430c8591984f601cd4c143ef1c7a3");
  static constexpr Int kOrder = Int::FromHex(
      "200000000000000"
      "00000000000000000000000000000000000000000000000000000000131850e1"
      "f19a63e4b391a8db917f4138b630d84be5d639381e91deb45cfe778f637c1001");
  static constexpr int kCofactor = 4;
};

}  // namespace ecsm::inline ECSM_TARGET
