// B-233 of NIST SP 800-186.
#pragma once

#include "parameters/family.h"

namespace ecsm::inline ECSM_TARGET {

struct B233 {
  static constexpr Curve kId = Curve::kB233;
  static constexpr Family kFamily = Family::kBinary;
  using Modulus = Polynomial233;
  using Int = Uint<4>;

  static constexpr int kA = 1;
  static constexpr Int kB =
      Int::FromHex("66647ede6c332c7f8c0923bb58213b333b20e9ce4281fe115f7d8f90ad");
  static constexpr Int kFourthRootOfB =
      Int::FromHex("7d5ef4389dff11ecdba39c30970d3ce35cebba58473f64b4dc0f2686c");
  static constexpr Int kGx =
      Int::FromHex("fac9dfcbac8313bb2139f1bb755fef65bc391f8b36f8f8eb7371fd558b");
  static constexpr Int kGy =
      Int::FromHex("1006a08a41903350678e58528bebf8a0beff867a7ca36716f7e01f81052");
  static constexpr Int kOrder =
      Int::FromHex("1000000000000000000000000000013e974e72f8a6922031d2603cfe0d7");
  static constexpr int kCofactor = 2;
};

}  // namespace ecsm::inline ECSM_TARGET
