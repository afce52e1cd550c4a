// B-571 of NIST SP 800-186.
#pragma once

#include "parameters/family.h"

namespace ecsm::inline ECSM_TARGET {

struct B571 {
  static constexpr Curve kId = Curve::kB571;
  static constexpr Family kFamily = Family::kBinary;
  using Modulus = Polynomial571;
  using Int = Uint<9>;

  static constexpr int kA = 1;
  static constexpr Int kB = Int::FromHex(
      "2f40e7e2221f295"
      "de297117b7f3d62f5c6a97ffcb8ceff1cd6ba8ce4a9a18ad84ffabbd8efa5933"
      "2be7ad6756a66e294afd185a78ff12aa520e4de739baca0c7ffeff7f2955727a");
  static constexpr Int kFourthRootOfB = Int::FromHex(
      "6395db22ab594b1"
      "868ced952578b6539faba69406d9b2986123a185c85832e25fd5b63833d51442"
      "abf1a9c05ff0ecbd88d7f77997f4dc9156aaf1ce08164686ddff75116fbc9a7a");
  static constexpr Int kGx = Int::FromHex(
      "303001d34b85629"
      "6c16c0d40d3cd7750a93d1d2955fa80aa5f40fc8db7b2abdbde53950f4c0d293"
      "cdd711a35b67fb1499ae60038614f1394abfa3b4c850d927e1e7769c8eec2d19");
  static constexpr Int kGy = Int::FromHex(
      "37bf27342da639b"
      "6dccfffeb73d69d78c6c27a6009cbbca1980f8533921e8a684423e43bab08a57"
      "6291af8f461bb2a8b3531d2f0485c19b16e2f1516e23dd3c1a4827af1b8ac15b");
  static constexpr Int kOrder = Int::FromHex(
      "3ffffffffffffff"
      "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffe661ce18"
      "ff55987308059b186823851ec7dd9ca1161de93d5174d66e8382e9bb2fe84e47");
  static constexpr int kCofactor = 2;
};

}  // namespace ecsm::inline ECSM_TARGET
