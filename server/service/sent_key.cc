// Turns each form of key into the core's validated types.
#include "service/sent_key.h"

#include <string>

#include "key_formats/key_formats.h"
#include "support/status_macros.h"
#include "support/text.h"

namespace ecsm::server {
namespace {

std::string MemberOf(std::string_view field, std::string_view member) {
  return std::string(field) + "." + std::string(member);
}

// A scalar or a point.
template <typename Key, typename Parse>
absl::StatusOr<Key> ReadBare(const Capabilities& capabilities, const SentKey& sent,
                             std::string_view field, const Parse& parse) {
  ECSM_ASSIGN_OR_RETURN(const Curve curve, capabilities.ReadCurve(sent.curve, field));
  Result<Key> key = parse(curve, AsBytes(sent.bytes));
  if (!key) return BadField(MemberOf(field, key.error().field), key.error().cause);
  return *std::move(key);
}

// DER, PEM or JWK.
template <typename Key, typename Decode>
absl::StatusOr<Key> ReadEncoded(const Capabilities& capabilities, const SentKey& sent,
                                std::string_view field, const Decode& decode) {
  if (sent.form == SentKey::Form::kMissing) return BadField(field, "is missing");
  const auto [encoding, member] =
      sent.form == SentKey::Form::kDer   ? std::pair(KeyEncoding::kDer, "der")
      : sent.form == SentKey::Form::kPem ? std::pair(KeyEncoding::kPem, "pem")
                                         : std::pair(KeyEncoding::kJwk, "jwk");
  absl::StatusOr<Key> key = decode(capabilities.engine(), encoding, sent.bytes);
  if (absl::IsInvalidArgument(key.status())) {
    return BadField(MemberOf(field, member), Std(key.status().message()));
  }
  ECSM_RETURN_IF_ERROR(key.status());
  const int found = static_cast<int>(key->curve());
  if (sent.curve != 0 && sent.curve != found) {
    return BadField(MemberOf(field, "curve"),
                    "does not match the key, which is on " + std::string(Info(key->curve()).name));
  }
  ECSM_RETURN_IF_ERROR(capabilities.ReadCurve(found, field).status());
  return key;
}

}  // namespace

absl::StatusOr<PrivateKey> ReadPrivateKey(const Capabilities& capabilities, const SentKey& key,
                                          std::string_view field) {
  if (key.form == SentKey::Form::kBare) {
    return ReadBare<PrivateKey>(capabilities, key, field, PrivateKey::Parse);
  }
  return ReadEncoded<PrivateKey>(capabilities, key, field, DecodePrivateKey);
}

absl::StatusOr<PrivateKey> ReadPrivateKeyFile(const Capabilities& capabilities,
                                              std::string_view file, int curve,
                                              std::string_view field) {
  using enum SentKey::Form;
  // A key's SEQUENCE starts with an INTEGER, after a length of one to three bytes.
  const bool is_der =
      file.starts_with('\x30') && file.substr(0, 5).find('\x02') != std::string_view::npos;
  const SentKey::Form form = is_der ? kDer : Trimmed(file).starts_with('{') ? kJwk : kPem;
  return ReadPrivateKey(capabilities, {curve, form, file}, field);
}

absl::StatusOr<PublicKey> ReadPublicKey(const Capabilities& capabilities, const SentKey& key,
                                        std::string_view field) {
  if (key.form == SentKey::Form::kBare) {
    return ReadBare<PublicKey>(capabilities, key, field, [&](Curve curve, ByteView point) {
      return capabilities.engine().ParsePublicKey(curve, point);
    });
  }
  return ReadEncoded<PublicKey>(capabilities, key, field, DecodePublicKey);
}

bool IsSlowToReadAsPrivate(const SentKey& key) {
  return key.form != SentKey::Form::kMissing && key.form != SentKey::Form::kBare;
}

bool IsSlowToReadAsPublic(const SentKey& key) {
  if (key.form != SentKey::Form::kBare) return key.form != SentKey::Form::kMissing;
  if (key.curve == static_cast<int>(Curve::kEd25519) ||
      key.curve == static_cast<int>(Curve::kX25519)) {
    return false;
  }
  return !key.bytes.starts_with('\x04');  // A compressed point needs a square root.
}

}  // namespace ecsm::server
