// EC_KEY is the shortest way from a scalar or a point to ECDSA on every curve.
#define OPENSSL_SUPPRESS_DEPRECATED
#include "oracle.h"

#include <openssl/ecdsa.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/objects.h>

#include <stdexcept>
#include <string>

namespace ecsm::test {
namespace {

BN_CTX* Scratch() {
  thread_local const std::shared_ptr<BN_CTX> kContext(BN_CTX_new(), BN_CTX_free);
  return kContext.get();
}

template <typename Function>
Big Compute(const Function& into) {
  const std::shared_ptr<BIGNUM> result(BN_new(), BN_free);
  Require(into(result.get()));
  return Big::Of(result.get());
}

const EVP_MD* Md(Hash hash) {
  return EVP_get_digestbyname(("SHA" + std::string(Name(hash).substr(4))).c_str());
}

int Nid(const CurveInfo& info) {
  const int nid = EC_curve_nist2nid(std::string(info.name).c_str());
  return nid != NID_undef ? nid : OBJ_sn2nid(std::string(info.sec_name).c_str());
}

std::shared_ptr<EC_KEY> NewKey(const EC_GROUP* group) {
  std::shared_ptr<EC_KEY> key(EC_KEY_new(), EC_KEY_free);
  Require(EC_KEY_set_group(key.get(), group) == 1);
  return key;
}

}  // namespace

Bytes Join(std::initializer_list<Bytes> parts) {
  Bytes joined;
  for (const Bytes& part : parts) joined.insert(joined.end(), part.begin(), part.end());
  return joined;
}

Bytes FromHex(const char* hex) {
  Bytes bytes(std::string_view(hex).size() / 2);
  Require(OPENSSL_hexstr2buf_ex(bytes.data(), bytes.size(), nullptr, hex, '\0') == 1);
  return bytes;
}

void Require(bool ok) {
  if (!ok) throw std::runtime_error("OpenSSL failed");
}

Big::Big(int64_t value) : value_(BN_new(), BN_free) {
  BN_set_word(value_.get(), value < 0 ? -value : value);
  BN_set_negative(value_.get(), static_cast<int>(value < 0));
}
Big::Big(ByteView big_endian)
    : value_(BN_bin2bn(big_endian.data(), static_cast<int>(big_endian.size()), nullptr), BN_free) {}

Big Big::Of(const BIGNUM* value) {
  Big copy;
  BN_copy(copy.value_.get(), value);
  return copy;
}

Bytes Big::ToBytes(size_t width) const {
  Bytes bytes(width);
  Require(BN_bn2binpad(get(), bytes.data(), static_cast<int>(width)) >= 0);
  return bytes;
}

Big operator+(const Big& a, const Big& b) {
  return Compute([&](BIGNUM* r) { return BN_add(r, a.get(), b.get()); });
}
Big operator-(const Big& a, const Big& b) {
  return Compute([&](BIGNUM* r) { return BN_sub(r, a.get(), b.get()); });
}
Big operator*(const Big& a, const Big& b) {
  return Compute([&](BIGNUM* r) { return BN_mul(r, a.get(), b.get(), Scratch()); });
}
Big operator%(const Big& a, const Big& b) {
  return Compute([&](BIGNUM* r) { return BN_nnmod(r, a.get(), b.get(), Scratch()); });
}
Big operator<<(const Big& a, int count) {
  return Compute([&](BIGNUM* r) { return BN_lshift(r, a.get(), count); });
}
Big operator>>(const Big& a, int count) {
  return Compute([&](BIGNUM* r) { return BN_rshift(r, a.get(), count); });
}
Big InverseModulo(const Big& a, const Big& modulus) {
  return Compute(
      [&](BIGNUM* r) { return BN_mod_inverse(r, a.get(), modulus.get(), Scratch()) != nullptr; });
}
std::optional<Big> RootModulo(const Big& a, const Big& prime) {
  const std::shared_ptr<BIGNUM> root(BN_mod_sqrt(nullptr, a.get(), prime.get(), Scratch()),
                                     BN_free);
  if (root == nullptr) return std::nullopt;
  return Big::Of(root.get());
}

Oracle::Oracle(Curve curve)
    : info_(Info(curve)),
      group_(EC_GROUP_new_by_curve_name(Nid(info_)), EC_GROUP_free),
      order_(Big::Of(EC_GROUP_get0_order(group_.get()))) {}

Big Oracle::cofactor() const { return Big::Of(EC_GROUP_get0_cofactor(group_.get())); }

Big Oracle::field_size() const {
  if (EC_GROUP_get_field_type(group_.get()) == NID_X9_62_prime_field) {
    return Big::Of(EC_GROUP_get0_field(group_.get()));
  }
  return Big(1) << EC_GROUP_get_degree(group_.get());
}

std::shared_ptr<EC_POINT> Oracle::Decode(ByteView p) const {
  std::shared_ptr<EC_POINT> point(EC_POINT_new(group_.get()), EC_POINT_free);
  if (!p.empty() &&
      EC_POINT_oct2point(group_.get(), point.get(), p.data(), p.size(), Scratch()) != 1) {
    return nullptr;
  }
  return point;
}

Bytes Oracle::Encode(const EC_POINT* point, point_conversion_form_t form) const {
  Bytes bytes(1 + 2 * info_.field_bytes);
  bytes.resize(
      EC_POINT_point2oct(group_.get(), point, form, bytes.data(), bytes.size(), Scratch()));
  return bytes;
}

Bytes Oracle::Multiply(const Big& u, const Big& k, ByteView p) const {
  const auto result = Decode({});
  Require(EC_POINT_mul(group_.get(), result.get(), u == 0 ? nullptr : u.get(),
                       p.empty() ? nullptr : Decode(p).get(), p.empty() ? nullptr : k.get(),
                       Scratch()) == 1);
  return Encode(result.get(), POINT_CONVERSION_UNCOMPRESSED);
}

Bytes Oracle::Compress(ByteView p) const {
  return Encode(Decode(p).get(), POINT_CONVERSION_COMPRESSED);
}

std::optional<Bytes> Oracle::Lift(const Big& x, bool y_bit) const {
  Bytes compressed = x.ToBytes(1 + info_.field_bytes);
  compressed[0] = y_bit ? 3 : 2;
  const auto point = Decode(compressed);
  if (!point) return std::nullopt;
  return Encode(point.get(), POINT_CONVERSION_UNCOMPRESSED);
}

bool Oracle::InSubgroup(ByteView p) const {
  const auto key = NewKey(group_.get());
  return EC_KEY_set_public_key(key.get(), Decode(p).get()) == 1 && EC_KEY_check_key(key.get()) == 1;
}

Big Oracle::X(ByteView p) const { return Big(p.subspan(1, info_.field_bytes)); }

Big Oracle::DigestScalar(ByteView digest) const {
  return Big(digest) >>
         std::max(0, static_cast<int>(8 * digest.size()) - BN_num_bits(order_.get()));
}

Bytes Oracle::Sign(const Big& key, ByteView digest) const {
  const auto signer = NewKey(group_.get());
  Require(EC_KEY_set_private_key(signer.get(), key.get()) == 1);
  Bytes der(ECDSA_size(signer.get()));
  unsigned size = 0;
  Require(ECDSA_sign(0, digest.data(), static_cast<int>(digest.size()), der.data(), &size,
                     signer.get()) == 1);
  der.resize(size);
  return der;
}

bool Oracle::Verify(ByteView public_key, ByteView digest, ByteView der) const {
  const auto key = NewKey(group_.get());
  Require(EC_KEY_set_public_key(key.get(), Decode(public_key).get()) == 1);
  return ECDSA_verify(0, digest.data(), static_cast<int>(digest.size()), der.data(),
                      static_cast<int>(der.size()), key.get()) == 1;
}

Bytes OracleDigest(Hash hash, ByteView message) {
  Bytes digest(EVP_MD_get_size(Md(hash)));
  Require(EVP_Digest(message.data(), message.size(), digest.data(), nullptr, Md(hash), nullptr) ==
          1);
  return digest;
}

Bytes OracleHmac(Hash hash, ByteView key, ByteView message) {
  Bytes tag(EVP_MD_get_size(Md(hash)));
  Require(HMAC(Md(hash), key.data(), static_cast<int>(key.size()), message.data(), message.size(),
               tag.data(), nullptr) != nullptr);
  return tag;
}

Bytes OracleDer(const Big& r, const Big& s) {
  const std::shared_ptr<ECDSA_SIG> signature(ECDSA_SIG_new(), ECDSA_SIG_free);
  Require(ECDSA_SIG_set0(signature.get(), BN_dup(r.get()), BN_dup(s.get())) == 1);
  Bytes der(i2d_ECDSA_SIG(signature.get(), nullptr));
  uint8_t* end = der.data();
  i2d_ECDSA_SIG(signature.get(), &end);
  return der;
}

}  // namespace ecsm::test
