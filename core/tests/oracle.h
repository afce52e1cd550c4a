// OpenSSL as the independent judge of the core's answers.
#pragma once

#include <openssl/bn.h>
#include <openssl/ec.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "ecsm/bytes.h"
#include "ecsm/curve.h"

namespace ecsm::test {

using Bytes = std::vector<uint8_t>;

inline Bytes Copy(ByteView bytes) { return {bytes.begin(), bytes.end()}; }
Bytes Join(std::initializer_list<Bytes> parts);
Bytes FromHex(const char* hex);

// Throws unless a call to OpenSSL succeeded.
void Require(bool ok);

// A signed integer of any size.
class Big {
 public:
  Big(int64_t value = 0);  // NOLINT(google-explicit-constructor)
  explicit Big(ByteView big_endian);
  static Big Of(const BIGNUM* value);

  Bytes ToBytes(size_t width) const;
  const BIGNUM* get() const { return value_.get(); }

  friend Big operator+(const Big& a, const Big& b);
  friend Big operator-(const Big& a, const Big& b);
  friend Big operator*(const Big& a, const Big& b);
  friend Big operator%(const Big& a, const Big& b);  // Never negative.
  friend Big operator<<(const Big& a, int count);
  friend Big operator>>(const Big& a, int count);
  friend Big InverseModulo(const Big& a, const Big& modulus);
  friend std::optional<Big> RootModulo(const Big& a, const Big& prime);
  friend bool operator<(const Big& a, const Big& b) { return BN_cmp(a.get(), b.get()) < 0; }
  friend bool operator==(const Big& a, const Big& b) { return BN_cmp(a.get(), b.get()) == 0; }

 private:
  std::shared_ptr<BIGNUM> value_;  // Never changed once it is shared.
};

// A Weierstrass curve. Points are SEC 1 strings.
class Oracle {
 public:
  explicit Oracle(Curve curve);

  const Big& order() const { return order_; }
  Big cofactor() const;
  Big field_size() const;  // p, or 2^m.

  // u G + k p, uncompressed. An empty p is left out.
  Bytes Multiply(const Big& u, const Big& k = 0, ByteView p = {}) const;
  Bytes Compress(ByteView p) const;
  // The point of the whole curve with this x and compression bit, if there is one.
  std::optional<Bytes> Lift(const Big& x, bool y_bit) const;
  bool InSubgroup(ByteView p) const;
  Big X(ByteView p) const;

  // The leftmost bits of a digest, as ECDSA takes them.
  Big DigestScalar(ByteView digest) const;
  Bytes Sign(const Big& key, ByteView digest) const;  // DER.
  bool Verify(ByteView public_key, ByteView digest, ByteView der) const;

 private:
  std::shared_ptr<EC_POINT> Decode(ByteView p) const;
  Bytes Encode(const EC_POINT* point, point_conversion_form_t form) const;

  const CurveInfo& info_;
  std::shared_ptr<EC_GROUP> group_;
  Big order_;
};

Bytes OracleDigest(Hash hash, ByteView message);
Bytes OracleHmac(Hash hash, ByteView key, ByteView message);
Bytes OracleDer(const Big& r, const Big& s);

}  // namespace ecsm::test
