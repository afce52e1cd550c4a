// Turns each form of key into the core's validated types.
#include "rpc/request_keys.h"

#include <string>

namespace ecsm::server {
namespace {

std::string Path(std::string_view field, std::string_view member) {
  return std::string(field) + "." + std::string(member);
}

// A scalar or a point.
template <typename Key, typename Parse>
absl::StatusOr<Key> ReadBare(const Offer& offer, int curve_number, std::string_view field,
                             const Parse& parse) {
  const absl::StatusOr<Curve> curve = offer.ReadCurve(curve_number, field);
  if (!curve.ok()) return curve.status();
  Result<Key> key = parse(*curve);
  if (!key) return BadField(Path(field, key.error().field), key.error().cause);
  return *std::move(key);
}

// DER, PEM or JWK.
template <typename Key, typename Message>
absl::StatusOr<Key> ReadEncoded(const Offer& /*offer*/, const Message& key,
                                std::string_view field) {
  if (key.form_case() == Message::FORM_NOT_SET) return BadField(field, "is missing");
  const std::string& text = key.has_der() ? key.der() : key.has_pem() ? key.pem() : key.jwk();
  const std::string path = Path(field, key.has_der() ? "der" : key.has_pem() ? "pem" : "jwk");
  if (text.size() > kMaxKeyBytes) return BadField(path, "is over the limit of 16 KiB");
  return BadField(path, "is not supported; send a scalar or a point");
}

}  // namespace

absl::StatusOr<PrivateKey> ReadPrivateKey(const Offer& offer, const v1::PrivateKey& key,
                                          std::string_view field) {
  if (!key.has_scalar()) return ReadEncoded<PrivateKey>(offer, key, field);
  return ReadBare<PrivateKey>(offer, key.curve(), field, [&](Curve curve) {
    return PrivateKey::Parse(curve, AsBytes(key.scalar()));
  });
}

absl::StatusOr<PublicKey> ReadPublicKey(const Offer& offer, const v1::PublicKey& key,
                                        std::string_view field) {
  if (!key.has_point()) return ReadEncoded<PublicKey>(offer, key, field);
  return ReadBare<PublicKey>(offer, key.curve(), field, [&](Curve curve) {
    return offer.engine().ParsePublicKey(curve, AsBytes(key.point()));
  });
}

bool IsSlowToRead(const v1::PrivateKey& key) {
  return key.has_der() || key.has_pem() || key.has_jwk();
}

bool IsSlowToRead(const v1::PublicKey& key) {
  // Any point but an uncompressed one may need a square root.
  return key.has_der() || key.has_pem() || key.has_jwk() ||
         (key.has_point() && key.curve() != v1::CURVE_X25519 &&
          (key.curve() == v1::CURVE_ED25519 || !key.point().starts_with('\x04')));
}

}  // namespace ecsm::server
