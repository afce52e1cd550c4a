#include "access/jwt.h"

#include <nlohmann/json.hpp>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "access/token.h"
#include "support/codecs.h"
#include "support/secret_text.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

using Json = nlohmann::json;

// A token that has just been made must serve although its issuer's clock is ahead of ours.
constexpr absl::Duration kClockSkew = absl::Minutes(1);

// Only the one spelling that RFC 7515 allows, so that nobody can make a second token out of one.
std::optional<SecretString> DecodePart(std::string_view part) {
  std::optional<SecretString> bytes = FromBase64(part, Base64::kUrl);
  if (bytes && ct::Equal(ToBase64(bytes->Reveal(), Base64::kUrl).Reveal(), part)) return bytes;
  return std::nullopt;
}

absl::StatusOr<Json> ObjectIn(std::string_view part, const char* name) {
  if (const std::optional<SecretString> text = DecodePart(part)) {
    Json object = Json::parse(text->Reveal(), nullptr, /*allow_exceptions=*/false);
    if (object.is_object()) return object;
  }
  return absl::UnauthenticatedError(
      absl::StrCat("the token's ", name, " is not a JSON object in base64url"));
}

// Empty if it is absent.
absl::StatusOr<std::string> TextMember(const Json& object, const char* name) {
  const auto found = object.find(name);
  if (found == object.end()) return std::string();
  if (found->is_string()) return found->get<std::string>();
  return absl::UnauthenticatedError(absl::StrCat("the token's `", name, "` is not a string"));
}

absl::StatusOr<absl::Time> TimeMember(const Json& object, const char* name) {
  const auto found = object.find(name);
  if (found != object.end() && found->is_number()) {
    return absl::UnixEpoch() + absl::Seconds(found->get<double>());
  }
  return absl::UnauthenticatedError(
      absl::StrCat("the token has no `", name, "` that is a number of seconds"));
}

absl::StatusOr<JwsAlgorithm> AlgorithmOf(const Json& header, bool has_signature) {
  ECSM_ASSIGN_OR_RETURN(const std::string name, TextMember(header, "alg"));
  if (!has_signature || absl::EqualsIgnoreCase(name, "none")) {
    return absl::UnauthenticatedError("the token is unsigned");
  }
  for (const JwsAlgorithm algorithm : {JwsAlgorithm::kRs256, JwsAlgorithm::kEs256}) {
    if (name == Name(algorithm)) return algorithm;
  }
  return absl::UnauthenticatedError(
      "the token is signed with the wrong kind of key: its `alg` is neither RS256 nor ES256");
}

}  // namespace

const char* Name(JwsAlgorithm algorithm) {
  return algorithm == JwsAlgorithm::kRs256 ? "RS256" : "ES256";
}

absl::StatusOr<Claims> Claims::Of(std::string_view token) {
  ct::TakeField(".", token);
  ECSM_ASSIGN_OR_RETURN(Json json, ObjectIn(ct::TakeField(".", token), "payload"));
  Claims claims;
  ECSM_ASSIGN_OR_RETURN(claims.issuer_, TextMember(json, "iss"));
  ECSM_ASSIGN_OR_RETURN(claims.subject_, TextMember(json, "sub"));
  ECSM_ASSIGN_OR_RETURN(claims.expires_, TimeMember(json, "exp"));
  if (json.contains("nbf")) {
    ECSM_ASSIGN_OR_RETURN(claims.not_before_, TimeMember(json, "nbf"));
  }
  claims.json_ = std::make_shared<const Json>(std::move(json));
  return claims;
}

absl::Status Claims::CheckTime(absl::Time now) const {
  if (now >= expires_)
    return absl::UnauthenticatedError("the token expired at " + FormatExpiry(expires_));
  if (now + kClockSkew >= not_before_) return absl::OkStatus();
  return absl::UnauthenticatedError("the token is not valid until " + FormatExpiry(not_before_));
}

std::vector<std::string> Claims::ValuesAt(std::span<const std::string> path) const {
  const Json* claim = json_.get();
  for (const std::string& name : path) {
    const auto found = claim->find(name);
    if (found == claim->end()) return {};
    claim = &*found;
  }
  if (claim->is_object()) return {};
  std::vector<std::string> values;
  for (const Json& item : *claim) {  // What is not a list has itself as its one item.
    if (item.is_string()) values.push_back(item.get<std::string>());
    if (item.is_boolean() || item.is_number_integer()) values.push_back(item.dump());
  }
  return values;
}

absl::StatusOr<Jwt> Jwt::Parse(std::string_view token) {
  if (token.size() > kMaxJwtBytes) {
    return absl::UnauthenticatedError(
        absl::StrCat("the token is longer than ", kMaxJwtBytes, " bytes"));
  }
  std::string_view rest = token;
  const std::optional<std::string_view> first = ct::TakeUntil(".", rest);
  if (!first || !ct::TakeUntil(".", rest)) {
    return absl::UnauthenticatedError("the token is not known");
  }
  Jwt jwt;
  jwt.signed_text = token.substr(0, token.size() - rest.size() - 1);
  ECSM_ASSIGN_OR_RETURN(const Json header, ObjectIn(*first, "header"));
  ECSM_ASSIGN_OR_RETURN(jwt.algorithm, AlgorithmOf(header, !rest.empty()));
  ECSM_ASSIGN_OR_RETURN(jwt.key_id, TextMember(header, "kid"));
  if (header.contains("crit")) {
    return absl::UnauthenticatedError("the token's `crit` asks for an extension; none is known");
  }
  std::optional<SecretString> signature = DecodePart(rest);
  if (!signature) return absl::UnauthenticatedError("the token's signature is not base64url");
  jwt.signature = *std::move(signature);
  ECSM_ASSIGN_OR_RETURN(jwt.claims, Claims::Of(jwt.signed_text));
  return jwt;
}

}  // namespace ecsm::server
