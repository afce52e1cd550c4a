// Keys. Holding one is proof that it was validated.
#pragma once

#include <memory>
#include <utility>

#include "ecsm/bytes.h"
#include "ecsm/curve.h"
#include "ecsm/status.h"

namespace ecsm {

class KeyTable;

// A scalar in [1, order), or on Ed25519 and X25519 any 32 bytes. Move-only, and wiped when dropped.
class PrivateKey {
 public:
  // `scalar` is big-endian and exactly as wide as the order; on Ed25519 it is the seed, and on
  // X25519 the string of RFC 7748. Ed25519 derives its public half here, which takes as long as
  // generating a key.
  static Result<PrivateKey> Parse(Curve curve, ByteView scalar);

  Curve curve() const { return curve_; }
  ByteView Reveal() const { return scalar_.Reveal(); }

  // RFC 6979 leaves the curve out of the nonce, so one scalar that signs the same digest on two
  // curves gives itself away. With this set, the curve's name is the additional data of
  // section 3.6.
  bool curve_in_nonce() const { return curve_in_nonce_; }
  void PutCurveInNonce() { curve_in_nonce_ = true; }

 private:
  friend struct KeyMaker;
  PrivateKey(Curve curve, SecretBytes scalar) : curve_(curve), scalar_(std::move(scalar)) {}

  Curve curve_;
  bool curve_in_nonce_ = false;
  SecretBytes scalar_;
  // Ed25519 only: the public half's encoding, and the coordinate that it leaves out.
  std::array<uint8_t, 32> public_half_{};
  std::array<uint8_t, 32> edwards_x_{};
};

// A finite point of the prime-order subgroup, or on Ed25519 and X25519 any point that is not of
// small order. Engine::ParsePublicKey makes one.
class PublicKey {
 public:
  Curve curve() const { return curve_; }
  // SEC 1, uncompressed: 04, x, y. On Ed25519 and X25519, the 32 bytes of their RFCs.
  ByteView point() const { return point_.view(); }

  // The memory that its table holds, which copies share; 0 unless Engine::Tabulate made it.
  size_t table_bytes() const;

  friend bool operator==(const PublicKey& a, const PublicKey& b) {
    return a.curve_ == b.curve_ && std::ranges::equal(a.point(), b.point());
  }

 private:
  friend struct KeyMaker;
  explicit PublicKey(Curve curve) : curve_(curve) {}

  Curve curve_;
  InlineBytes<1 + 2 * kMaxElementBytes> point_;
  std::array<uint8_t, 32> edwards_x_{};  // Ed25519 only: what the encoding leaves out.
  std::shared_ptr<const KeyTable> table_;
};

}  // namespace ecsm
