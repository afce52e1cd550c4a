#include "key_formats/jwk.h"

#include <openssl/sha.h>

#include <array>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "key_formats/curve_names.h"
#include "key_formats/secret_json.h"
#include "support/codecs.h"
#include "support/secret_text.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

using Json = nlohmann::json;

std::string_view KeyType(Curve curve) { return NamesOf(curve).octet_keys() ? "OKP" : "EC"; }

// Some writers give every member that they know, with null for those that do not apply.
bool Has(const Json& jwk, const char* member) {
  const auto found = jwk.find(member);
  return found != jwk.end() && !found->is_null();
}

absl::StatusOr<std::string_view> Text(const Json& jwk, const char* member) {
  const auto found = jwk.find(member);
  if (found == jwk.end() || !found->is_string()) {
    return absl::InvalidArgumentError(absl::StrCat("has no string \"", member, "\""));
  }
  return std::string_view(found->get_ref<const std::string&>());
}

// Exactly `width` bytes. Some libraries drop the leading zeros of a number, which are put back.
absl::StatusOr<SecretString> Bytes(std::string_view text, const char* member, Curve curve,
                                   size_t width) {
  const std::optional<SecretString> given = FromBase64(text, Base64::kUrl);
  if (!given) {
    return absl::InvalidArgumentError(absl::StrCat("has a \"", member, "\" that is not base64url"));
  }
  const size_t size = given->Reveal().size();
  if (size == 0 || size > width || (size < width && NamesOf(curve).octet_keys())) {
    return absl::InvalidArgumentError(absl::StrCat("has a \"", member, "\" of ", size, " bytes; ",
                                                   Absl(Info(curve).name), " needs ", width));
  }
  SecretString bytes;
  bytes.Reveal().resize(width);
  given->Reveal().copy(bytes.Reveal().data() + width - size, size);
  return bytes;
}

absl::StatusOr<SecretString> Coordinate(const Json& jwk, const char* member, Curve curve) {
  ECSM_ASSIGN_OR_RETURN(const std::string_view text, Text(jwk, member));
  return Bytes(text, member, curve, Info(curve).field_bytes);
}

absl::StatusOr<Curve> CurveOf(const Json& jwk) {
  ECSM_ASSIGN_OR_RETURN(const std::string_view type, Text(jwk, "kty"));
  if (type == "RSA") return RsaKeyError();
  if (type != "EC" && type != "OKP") {
    return absl::InvalidArgumentError(R"(has a "kty" that is neither "EC" nor "OKP")");
  }
  ECSM_ASSIGN_OR_RETURN(const std::string_view name, Text(jwk, "crv"));
  const std::optional<Curve> curve = CurveOfJwk(name);
  if (!curve) return absl::InvalidArgumentError(R"(has a "crv" that is not a supported curve)");
  if (type != KeyType(*curve)) {
    return absl::InvalidArgumentError(R"(has a "kty" that does not go with its "crv")");
  }
  return *curve;
}

absl::StatusOr<std::string> PointOf(const Json& jwk, Curve curve) {
  ECSM_ASSIGN_OR_RETURN(const SecretString x, Coordinate(jwk, "x", curve));
  if (NamesOf(curve).octet_keys()) return x.Reveal();
  ECSM_ASSIGN_OR_RETURN(const SecretString y, Coordinate(jwk, "y", curve));
  return absl::StrCat("\x04", x.Reveal(), y.Reveal());
}

std::string Base64Url(ByteView bytes) { return ToBase64(AsText(bytes), Base64::kUrl).Reveal(); }

// The members that RFC 7638 hashes. They are dumped as it asks: sorted, without white space.
Json RequiredMembers(const PublicKey& key) {
  const CurveNames& names = NamesOf(key.curve());
  Json jwk = {{"kty", KeyType(key.curve())}, {"crv", names.jwk_curve}};
  if (names.octet_keys()) {
    jwk["x"] = Base64Url(key.point());
  } else {
    const size_t width = Info(key.curve()).field_bytes;
    jwk["x"] = Base64Url(key.point().subspan(1, width));
    jwk["y"] = Base64Url(key.point().last(width));
  }
  return jwk;
}

Json AllMembers(const PublicKey& key, JwkUse use) {
  Json jwk = RequiredMembers(key);
  jwk["kid"] = Thumbprint(key);
  jwk["use"] = use == JwkUse::kSignature ? "sig" : "enc";
  if (use == JwkUse::kSignature) jwk["alg"] = NamesOf(key.curve()).jws_algorithm;
  return jwk;
}

}  // namespace

absl::StatusOr<KeyMaterial> ReadJwk(KeyHalf half, std::string_view json) {
  constexpr std::array<std::string_view, 1> kSecretMembers = {"d"};
  const SecretJson text(Trimmed(json), kSecretMembers);
  const Json whole = Json::parse(text.rest(), nullptr, /*allow_exceptions=*/false);
  if (!whole.is_object()) {
    return absl::InvalidArgumentError(ct::Contains(json, "-----BEGIN ")
                                          ? "is PEM, not JSON; send it as `pem`"
                                          : "is not a JSON object");
  }
  const bool is_set = Has(whole, "keys") && !Has(whole, "kty");
  if (is_set && (!whole["keys"].is_array() || whole["keys"].size() != 1)) {
    return absl::InvalidArgumentError("is a JWK Set; send one of its keys");
  }
  const Json& jwk = is_set ? whole["keys"][0] : whole;

  KeyMaterial found;
  ECSM_ASSIGN_OR_RETURN(found.curve, CurveOf(jwk));
  if (Has(jwk, "d") != (half == KeyHalf::kPrivate)) return WrongHalfError(half);
  ECSM_ASSIGN_OR_RETURN(found.points.emplace_back(), PointOf(jwk, found.curve));
  if (half == KeyHalf::kPrivate) {
    ECSM_ASSIGN_OR_RETURN(const std::string_view stand_in, Text(jwk, "d"));
    const std::optional<SecretString> d = text.Secret(stand_in);
    if (!d) return absl::InvalidArgumentError(R"(has a "d" that is not base64url)");
    ECSM_ASSIGN_OR_RETURN(found.scalar,
                          Bytes(d->Reveal(), "d", found.curve, Info(found.curve).order_bytes));
  }
  return found;
}

bool HasJwk(Curve curve) { return !NamesOf(curve).jwk_curve.empty(); }

std::string Thumbprint(const PublicKey& key) {
  const std::string members = RequiredMembers(key).dump();
  std::array<uint8_t, SHA256_DIGEST_LENGTH> digest{};
  SHA256(AsBytes(members).data(), members.size(), digest.data());
  return Base64Url(digest);
}

std::string WriteJwk(const PublicKey& key, JwkUse use) { return AllMembers(key, use).dump(); }

std::string WriteJwks(std::span<const PublicKey* const> keys) {
  Json list = Json::array();
  for (const PublicKey* key : keys) list.push_back(AllMembers(*key, JwkUse::kSignature));
  return Json{{"keys", list}}.dump();
}

}  // namespace ecsm::server
