// Keys. Holding one is proof that it was validated.
#pragma once

#include <memory>
#include <utility>

#include "ecsm/bytes.h"
#include "ecsm/curve.h"
#include "ecsm/status.h"

namespace ecsm {

class KeyTable;

// A scalar in [1, order). Move-only, and wiped when dropped.
class PrivateKey {
 public:
  // `scalar` is big-endian and exactly as wide as the order.
  static Result<PrivateKey> Parse(Curve curve, ByteView scalar);

  Curve curve() const { return curve_; }
  ByteView Reveal() const { return scalar_.Reveal(); }

 private:
  friend struct KeyMaker;
  PrivateKey(Curve curve, SecretBytes scalar) : curve_(curve), scalar_(std::move(scalar)) {}

  Curve curve_;
  SecretBytes scalar_;
};

// A finite point of the prime-order subgroup. Engine::ParsePublicKey makes one.
class PublicKey {
 public:
  Curve curve() const { return curve_; }
  // SEC 1, uncompressed: 04, x, y.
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
  std::shared_ptr<const KeyTable> table_;
};

}  // namespace ecsm
