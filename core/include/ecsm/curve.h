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
  kSecp256k1, kEd25519, kX25519,
};
// clang-format on

// The shape of a curve's equation, which decides its schemes and how its keys are written.
enum class CurveForm : uint8_t {
  kWeierstrass,  // ECDSA and ECDH, with the big-endian scalars and the points of SEC 1.
  kEdwards,      // Ed25519: signatures only, with the 32-byte strings of RFC 8032.
  kMontgomery,   // X25519: ECDH only, with the 32-byte strings of RFC 7748.
};

struct CurveInfo {
  Curve id;
  std::string_view name;      // "P-256"
  std::string_view sec_name;  // "secp256r1", as in SEC 2; "ed25519" and "x25519" are not in it
  size_t field_bytes;         // The width of a coordinate and of a shared secret.
  size_t order_bytes;         // The width of a private scalar, of r and of s.
  size_t order_bits;
  unsigned cofactor;
  bool legacy;        // Below 112 bits of security.
  Hash default_hash;  // The shortest of SHA-256, -384 and -512 that covers the order, else SHA-512.
  CurveForm form = CurveForm::kWeierstrass;
};

// In the order of their numbers, which start at 1 and have no gaps.
std::span<const CurveInfo> AllCurves();
const CurveInfo& Info(Curve curve);

}  // namespace ecsm
