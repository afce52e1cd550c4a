// Curve25519 of RFC 7748: v^2 = u^3 + A u^2 + u, the image of edwards25519 under
// u = (1 + y) / (1 - y).
#pragma once

#include "parameters/ed25519.h"

namespace ecsm::inline ECSM_TARGET {

struct X25519 {
  static constexpr Curve kId = Curve::kX25519;
  using Modulus = Prime25519;
  using Int = Uint<4>;

  static constexpr uint64_t kA24 = 121665;  // (A - 2) / 4.
  static constexpr Int kOrder = Ed25519::kOrder;
  // A clamped scalar is a multiple of 2^kCofactorBits, and is exactly kScalarBits long.
  static constexpr int kCofactorBits = 3;
  static constexpr int kScalarBits = 255;
};

}  // namespace ecsm::inline ECSM_TARGET
