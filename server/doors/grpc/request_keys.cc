// Turns each form of key into the core's validated types.
#include "doors/grpc/request_keys.h"

#include <string>

#include "key_formats/key_formats.h"
#include "support/text.h"

namespace ecsm::server {
namespace {

std::string Path(std::string_view field, std::string_view member) {
  return std::string(field) + "." + std::string(member);
}

// A scalar or a point.
template <typename Key, typename Parse>
absl::StatusOr<Key> ReadBare(const Capabilities& capabilities, int curve_number,
                             std::string_view field, const Parse& parse) {
  const absl::StatusOr<Curve> curve = capabilities.ReadCurve(curve_number, field);
  if (!curve.ok()) return curve.status();
  Result<Key> key = parse(*curve);
  if (!key) return BadField(Path(field, key.error().field), key.error().cause);
  return *std::move(key);
}

// DER, PEM or JWK.
template <typename Key, typename Message, typename Decode>
absl::StatusOr<Key> ReadEncoded(const Capabilities& capabilities, const Message& key,
                                std::string_view field, const Decode& decode) {
  if (key.form_case() == Message::FORM_NOT_SET) return BadField(field, "is missing");
  absl::StatusOr<Key> decoded =
      key.has_der()   ? decode(capabilities.engine(), KeyEncoding::kDer, key.der())
      : key.has_pem() ? decode(capabilities.engine(), KeyEncoding::kPem, key.pem())
                      : decode(capabilities.engine(), KeyEncoding::kJwk, key.jwk());
  if (!decoded.ok()) {
    return Prefixed(Path(field, key.has_der()   ? "der "
                                : key.has_pem() ? "pem "
                                                : "jwk "),
                    decoded.status());
  }
  const int found = static_cast<int>(decoded->curve());
  if (key.curve() != v1::CURVE_UNSPECIFIED && key.curve() != found) {
    return BadField(Path(field, "curve"), "does not match the key, which is on " +
                                              std::string(Info(decoded->curve()).name));
  }
  absl::Status offered = capabilities.ReadCurve(found, field).status();
  if (!offered.ok()) return offered;
  return decoded;
}

}  // namespace

absl::StatusOr<PrivateKey> ReadPrivateKey(const Capabilities& capabilities,
                                          const v1::PrivateKey& key, std::string_view field) {
  if (!key.has_scalar()) return ReadEncoded<PrivateKey>(capabilities, key, field, DecodePrivateKey);
  return ReadBare<PrivateKey>(capabilities, key.curve(), field, [&](Curve curve) {
    return PrivateKey::Parse(curve, AsBytes(key.scalar()));
  });
}

absl::StatusOr<PublicKey> ReadPublicKey(const Capabilities& capabilities, const v1::PublicKey& key,
                                        std::string_view field) {
  if (!key.has_point()) return ReadEncoded<PublicKey>(capabilities, key, field, DecodePublicKey);
  return ReadBare<PublicKey>(capabilities, key.curve(), field, [&](Curve curve) {
    return capabilities.engine().ParsePublicKey(curve, AsBytes(key.point()));
  });
}

void WipeKey(v1::PrivateKey& key) {
  std::string* text = key.has_scalar() ? key.mutable_scalar()
                      : key.has_der()  ? key.mutable_der()
                      : key.has_pem()  ? key.mutable_pem()
                      : key.has_jwk()  ? key.mutable_jwk()
                                       : nullptr;
  if (text != nullptr) Wipe(text->data(), text->size());
}

bool IsSlowToRead(const v1::PrivateKey& key) {
  return key.has_der() || key.has_pem() || key.has_jwk();
}

bool IsSlowToRead(const v1::PublicKey& key) {
  if (!key.has_point()) return key.form_case() != v1::PublicKey::FORM_NOT_SET;
  if (key.curve() == v1::CURVE_ED25519 || key.curve() == v1::CURVE_X25519) return false;
  return !key.point().starts_with('\x04');  // A compressed point needs a square root.
}

}  // namespace ecsm::server
