#include "doors/vault/transit_answers.h"

#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "doors/api/api_handler.h"
#include "doors/api/json_text.h"
#include "doors/vault/transit_request.h"
#include "key_formats/asn1_keys.h"

namespace ecsm::server {
namespace {

using nlohmann::json;

// Clients read it as the version of the API that they may use.
constexpr const char* kVaultVersion = "2.0.0+ecsm";

std::string Dumped(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

json TransitVersion(const KeyVersion& version) {
  const PublicKey& key = version.pair.public_key;
  const CurveInfo& curve = Info(key.curve());
  const bool pem = curve.form == CurveForm::kWeierstrass;
  return {{"certificate_chain", WriteChainPem(version.certificates)},
          {"creation_time",
           absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromUnixSeconds(version.created),
                            absl::UTCTimeZone())},
          {"hybrid_public_key", ""},
          {"name", pem ? curve.name : curve.sec_name},
          {"public_key", pem ? WritePem(key) : absl::Base64Escape(Absl(AsText(key.point())))}};
}

}  // namespace

HttpResponse VaultSuccess(std::string_view data, std::span<const std::string> warnings,
                          std::string_view mount_type) {
  return {200, "application/json",
          absl::StrCat(
              R"({"request_id":"","lease_id":"","renewable":false,"lease_duration":0,"data":)",
              Absl(data), R"(,"wrap_info":null,"warnings":)",
              warnings.empty() ? "null" : Dumped(std::vector(warnings.begin(), warnings.end())),
              R"(,"auth":null,"mount_type":")", Absl(mount_type), "\"}\n")};
}

HttpResponse VaultError(int status, std::string_view message) {
  return {status, "application/json",
          absl::StrCat(R"({"errors":[)", message.empty() ? "" : JsonString(message), "]}\n")};
}

std::string VaultMessage(const absl::Status& status) {
  return Respelled(status, {{"message", "input"},
                            {"digest", "input, being prehashed,"},
                            {"hash", "hash_algorithm"},
                            {"curve", "type"}});
}

HttpResponse VaultError(const absl::Status& status) {
  const std::string message = VaultMessage(status);
  switch (status.code()) {
    using enum absl::StatusCode;
    case kInvalidArgument:
    case kNotFound:
    case kAlreadyExists:
    case kFailedPrecondition:
    case kUnimplemented:
    case kUnknown:  // A change that was made but not confirmed. Clients would repeat it on a 5xx.
      return VaultError(400, message);
    case kUnauthenticated:
    case kPermissionDenied:
      return VaultError(403, "permission denied: " + message);
    case kResourceExhausted:
      return VaultError(429, message);
    case kUnavailable:
    case kDeadlineExceeded:
      return VaultError(503, message);
    default:
      return VaultError(500, message);
  }
}

HttpResponse VaultHealth(int status, bool serving) {
  return {status, "application/json",
          Dumped({{"initialized", true},
                  {"sealed", !serving},
                  {"standby", false},
                  {"performance_standby", false},
                  {"replication_performance_mode", "disabled"},
                  {"replication_dr_mode", "disabled"},
                  {"server_time_utc", absl::ToUnixSeconds(absl::Now())},
                  {"version", kVaultVersion},
                  {"enterprise", false}})};
}

HttpResponse VaultSealStatus(bool serving) {
  return {200, "application/json",
          Dumped({{"type", "ecsm"},
                  {"initialized", true},
                  {"sealed", !serving},
                  {"t", 0},
                  {"n", 0},
                  {"progress", 0},
                  {"nonce", ""},
                  {"version", kVaultVersion},
                  {"migration", false},
                  {"recovery_seal", false},
                  {"storage_type", "ecsm"}})};
}

HttpResponse VaultInitStatus() { return {200, "application/json", R"({"initialized":true})"}; }

// Every replica serves, so there is no leader to be sent to.
HttpResponse VaultLeader() {
  return {200, "application/json", R"({"ha_enabled":false,"is_self":false,"leader_address":""})"};
}

// The token is spliced in, since the JSON library would look its characters up in a table. Those
// that would need an escape, or that are not ASCII, are in no token that ecsm makes.
HttpResponse VaultToken(std::string_view token, std::string_view identity) {
  const bool plain = std::ranges::all_of(
      token, [](char next) { return next >= ' ' && next <= '~' && next != '"' && next != '\\'; });
  std::string data = Dumped({{"accessor", ""},
                             {"creation_ttl", 0},
                             {"display_name", identity},
                             {"entity_id", ""},
                             {"expire_time", nullptr},
                             {"explicit_max_ttl", 0},
                             {"meta", nullptr},
                             {"num_uses", 0},
                             {"orphan", true},
                             {"policies", json::array({identity})},
                             {"renewable", false},
                             {"ttl", 0},
                             {"type", "service"}});
  data.insert(
      1, absl::StrCat(R"("id":)", plain ? absl::StrCat("\"", Absl(token), "\"") : JsonString(token),
                      ","));
  return VaultSuccess(data, {}, "token");
}

// Clients trust every version that is listed, and sign with latest_version.
std::string TransitKeyData(const StoredKey& key, std::string_view name) {
  json versions = json::object();
  uint32_t oldest = key.primary;
  for (const KeyVersion& version : key.versions) {
    if (!key.enabled || !version.enabled) continue;
    versions[std::to_string(version.number)] = TransitVersion(version);
    oldest = std::min(oldest, version.number);
  }
  return Dumped({{"allow_plaintext_backup", false},
                 {"auto_rotate_period", 0},
                 {"deletion_allowed", false},
                 {"derived", false},
                 {"exportable", false},
                 {"imported_key", false},
                 {"keys", std::move(versions)},
                 {"latest_version", key.primary},
                 {"min_available_version", 0},
                 {"min_decryption_version", oldest},
                 {"min_encryption_version", 0},
                 {"name", name},
                 {"supports_decryption", false},
                 {"supports_derivation", false},
                 {"supports_encryption", false},
                 {"supports_signing", key.enabled && key.purpose == Purpose::kSign},
                 {"type", TransitType(key.curve)}});
}

std::string TransitListData(std::span<const std::string> names) {
  return Dumped({{"keys", std::vector(names.begin(), names.end())}});
}

}  // namespace ecsm::server
