#include "edwards_oracle.h"

#include <openssl/evp.h>

namespace ecsm::test {
namespace {

using Key = std::shared_ptr<EVP_PKEY>;

Key PrivateKeyOf(int type, ByteView secret) {
  return {EVP_PKEY_new_raw_private_key(type, nullptr, secret.data(), secret.size()), EVP_PKEY_free};
}

Key PublicKeyOf(int type, ByteView point) {
  return {EVP_PKEY_new_raw_public_key(type, nullptr, point.data(), point.size()), EVP_PKEY_free};
}

Big Divide(const Big& a, const Big& b) {
  return a * InverseModulo(b % Prime25519(), Prime25519()) % Prime25519();
}

const Big& D() {
  static const Big kD = Divide(-121665, 121666);
  return kD;
}

}  // namespace

Big FromLittleEndian(ByteView bytes) { return Big(Bytes(bytes.rbegin(), bytes.rend())); }

Bytes ToLittleEndian(const Big& value) {
  const Bytes bytes = value.ToBytes(32);
  return {bytes.rbegin(), bytes.rend()};
}

const Big& Prime25519() {
  static const Big kPrime = (Big(1) << 255) - 19;
  return kPrime;
}

const Big& Order25519() {
  static const Big kOrder = (Big(1) << 252) + Big(FromHex("14def9dea2f79cd65812631a5cf5d3ed"));
  return kOrder;
}

EdwardsPoint EdwardsPoint::Generator() { return Lift(Divide(4, 5), false).value(); }

EdwardsPoint EdwardsPoint::OfOrder8() {
  for (Big y = 2;; y = y + 1) {
    const std::optional<EdwardsPoint> point = Lift(y, false);
    if (!point) continue;
    EdwardsPoint small = Order25519() * *point;
    if (!((Big(4) * small).y == 1)) return small;
  }
}

std::optional<EdwardsPoint> EdwardsPoint::Lift(const Big& y, bool odd_x) {
  const std::optional<Big> x = RootModulo(Divide(y * y - 1, D() * y * y + 1), Prime25519());
  if (!x) return std::nullopt;
  return EdwardsPoint{(*x % 2 == 1) == odd_x ? *x : (Big(0) - *x) % Prime25519(), y};
}

Bytes EdwardsPoint::Encode() const { return ToLittleEndian(y + (x % 2 << 255)); }

Big EdwardsPoint::MontgomeryU() const { return y == 1 ? Big(0) : Divide(y + 1, Big(1) - y); }

EdwardsPoint operator+(const EdwardsPoint& a, const EdwardsPoint& b) {
  const Big t = D() * a.x * b.x * a.y * b.y;
  return {Divide(a.x * b.y + a.y * b.x, t + 1), Divide(a.y * b.y + a.x * b.x, Big(1) - t)};
}

EdwardsPoint operator*(const Big& k, const EdwardsPoint& p) {
  EdwardsPoint sum;
  for (int i = BN_num_bits(k.get()) - 1; i >= 0; --i) {
    sum = sum + sum;
    if (BN_is_bit_set(k.get(), i) == 1) sum = sum + p;
  }
  return sum;
}

Bytes OraclePublicKey(Curve curve, ByteView secret) {
  const Key key =
      PrivateKeyOf(curve == Curve::kEd25519 ? EVP_PKEY_ED25519 : EVP_PKEY_X25519, secret);
  Bytes point(32);
  size_t size = point.size();
  Require(EVP_PKEY_get_raw_public_key(key.get(), point.data(), &size) == 1);
  return point;
}

Bytes OracleX25519(ByteView secret, ByteView peer) {
  const std::shared_ptr<EVP_PKEY_CTX> context(
      EVP_PKEY_CTX_new(PrivateKeyOf(EVP_PKEY_X25519, secret).get(), nullptr), EVP_PKEY_CTX_free);
  Require(EVP_PKEY_derive_init(context.get()) == 1 &&
          EVP_PKEY_derive_set_peer(context.get(), PublicKeyOf(EVP_PKEY_X25519, peer).get()) == 1);
  Bytes shared(32);
  size_t size = shared.size();
  return EVP_PKEY_derive(context.get(), shared.data(), &size) == 1 ? shared : Bytes();
}

Bytes OracleEd25519Sign(ByteView seed, ByteView message) {
  const std::shared_ptr<EVP_MD_CTX> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const Key key = PrivateKeyOf(EVP_PKEY_ED25519, seed);
  Bytes signature(64);
  size_t size = signature.size();
  Require(EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1 &&
          EVP_DigestSign(context.get(), signature.data(), &size, message.data(), message.size()) ==
              1);
  return signature;
}

bool OracleEd25519Verify(ByteView key, ByteView message, ByteView signature) {
  const std::shared_ptr<EVP_MD_CTX> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const Key public_key = PublicKeyOf(EVP_PKEY_ED25519, key);
  Require(EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, public_key.get()) == 1);
  return EVP_DigestVerify(context.get(), signature.data(), signature.size(), message.data(),
                          message.size()) == 1;
}

}  // namespace ecsm::test
