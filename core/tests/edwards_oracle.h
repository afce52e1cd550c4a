// Judges of Ed25519 and X25519: OpenSSL, and the affine group law for points that it cannot make.
#pragma once

#include <optional>

#include "oracle.h"

namespace ecsm::test {

Big FromLittleEndian(ByteView bytes);
Bytes ToLittleEndian(const Big& value);  // 32 bytes.

const Big& Prime25519();
const Big& Order25519();

// Any point of edwards25519.
struct EdwardsPoint {
  static EdwardsPoint Generator();
  static EdwardsPoint OfOrder8();
  static std::optional<EdwardsPoint> Lift(const Big& y, bool odd_x);

  Bytes Encode() const;
  Big MontgomeryU() const;  // 0 for the neutral point.

  friend EdwardsPoint operator+(const EdwardsPoint& a, const EdwardsPoint& b);
  friend EdwardsPoint operator*(const Big& k, const EdwardsPoint& p);

  Big x = 0;
  Big y = 1;
};

Bytes OraclePublicKey(Curve curve, ByteView secret);
// Empty if OpenSSL refuses, which it does when the secret is zero.
Bytes OracleX25519(ByteView secret, ByteView peer);
Bytes OracleEd25519Sign(ByteView seed, ByteView message);
bool OracleEd25519Verify(ByteView key, ByteView message, ByteView signature);

}  // namespace ecsm::test
