// B-409 of NIST SP 800-186.
#pragma once

#include "parameters/family.h"

namespace ecsm::inline ECSM_TARGET {

struct B409 {
  static constexpr Curve kId = Curve::kB409;
  static constexpr Family kFamily = Family::kBinary;
  using Modulus = Polynomial409;
  using Int = Uint<7>;

  static constexpr int kA = 1;
  static constexpr Int kB = Int::FromHex(
      "21a5c2c8ee9feb5c4b9a753b7b476b7fd6422e"
      "f1f3dd674761fa99d6ac27c8a9a197b272822f6cd57a55aa4f50ae317b13545f");
  static constexpr Int kFourthRootOfB = Int::FromHex(
      "149b8b7bebd9b63653ef1cd8c6a5dd105a2aaac"
      "36fe2eae43cf28ce1cb7c830c1ecdbfa413ab07fe35a57811ae4f88d30ac63fb");
  static constexpr Int kGx = Int::FromHex(
      "15d4860d088ddb3496b0c6064756260441cde4a"
      "f1771d4db01ffe5b34e59703dc255a868a1180515603aeab60794e54bb7996a7");
  static constexpr Int kGy = Int::FromHex(
      "61b1cfab6be5f32bbfa78324ed106a7636b9c5"
      "a7bd198d0158aa4f5488d08f38514f1fdf4b4f40d2181b3681c364ba0273c706");
  static constexpr Int kOrder = Int::FromHex(
      "100000000000000000000000000000000000000"
      "00000000000001e2aad6a612f33307be5fa47c3c9e052f838164cd37d9a21173");
  static constexpr int kCofactor = 2;
};

}  // namespace ecsm::inline ECSM_TARGET
