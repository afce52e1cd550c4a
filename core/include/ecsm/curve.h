// The supported curves and their public facts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "ecsm/hash.h"

namespace ecsm {

// The numbers are those of the gRPC API.
// clang-format off
enum class Curve : uint8_t {
  kP192 = 1, kP224, kP256, kP384, kP521,
  kB163, kB233, kB283, kB409, kB571,
  kK163, kK233, kK283, kK409, kK571,
};
// clang-format on

struct CurveInfo {
  Curve id;
  std::string_view name;      // "P-256"
  std::string_view sec_name;  // "secp256r1", as in SEC 2
  size_t field_bytes;         // The width of a coordinate and of a shared secret.
  size_t order_bytes;         // The width of a private scalar, of r and of s.
  size_t order_bits;
  unsigned cofactor;
  bool legacy;        // Below 112 bits of security.
  Hash default_hash;  // The shortest of SHA-256, -384 and -512 that covers the order, else SHA-512.
};

// In the order of their numbers, which start at 1 and have no gaps.
std::span<const CurveInfo> AllCurves();
const CurveInfo& Info(Curve curve);

}  // namespace ecsm
