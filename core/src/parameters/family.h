// What the files of curve constants have in common.
#pragma once

#include "ecsm/curve.h"
#include "field/moduli.h"

namespace ecsm::inline ECSM_TARGET {

enum class Family : uint8_t {
  kPrime,    // y^2 = x^3 + ax + b, of prime order, with a = -3 or 0.
  kBinary,   // y^2 + xy = x^3 + x^2 + b, with cofactor 2.
  kKoblitz,  // y^2 + xy = x^3 + ax^2 + 1, with a = 0 or 1.
};

template <typename C>
inline constexpr int kOrderBits = C::kOrder.BitLengthVartime();

// Every coordinate is below this.
template <typename C>
inline constexpr auto kFieldSize = [] {
  if constexpr (requires { C::Modulus::kDegree; }) {
    return C::Int::Of(1) << C::Modulus::kDegree;
  } else {
    return C::Modulus::kValue;
  }
}();

// The order as the modulus of a PrimeField.
template <typename C>
struct OrderOf {
  static constexpr auto kValue = C::kOrder;
};

}  // namespace ecsm::inline ECSM_TARGET
