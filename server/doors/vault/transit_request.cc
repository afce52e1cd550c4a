// The bodies of transit's requests. As in Vault, a value may be a string whatever its type.
#include "doors/vault/transit_request.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "support/refusal.h"
#include "support/status_macros.h"
#include "support/text.h"

namespace ecsm::server {
namespace {

constexpr std::array<std::string_view, 3> kItemFields = {"input", "signature", "reference"};

// The last five mean nothing with keys such as ours, in Vault too.
constexpr std::array<std::string_view, 14> kKnownFields = {"input",
                                                           "signature",
                                                           "batch_input",
                                                           "hash_algorithm",
                                                           "prehashed",
                                                           "key_version",
                                                           "marshaling_algorithm",
                                                           "algorithm",
                                                           "signature_context",
                                                           "context",
                                                           "name",
                                                           "reference",
                                                           "salt_length",
                                                           "signature_algorithm"};

struct TransitHash {
  std::string_view name;
  Hash hash;  // For SHA-3, the one with digests as long.
};
constexpr std::array<TransitHash, 9> kTransitHashes = {{
    {"sha1", Hash::kSha1},
    {"sha2-224", Hash::kSha224},
    {"sha2-256", Hash::kSha256},
    {"sha2-384", Hash::kSha384},
    {"sha2-512", Hash::kSha512},
    {"sha3-224", Hash::kSha224},
    {"sha3-256", Hash::kSha256},
    {"sha3-384", Hash::kSha384},
    {"sha3-512", Hash::kSha512},
}};

bool IsNested(const JsonField& field) {
  return field.type == JsonField::Type::kArray || field.type == JsonField::Type::kObject;
}

// `otherwise` stands for a field that is absent, null or empty.
absl::StatusOr<std::string_view> LooseText(JsonObject& body, std::string_view name,
                                           std::string_view otherwise) {
  const JsonField* field = body.Find(name);
  if (field != nullptr && IsNested(*field)) return BadField(name, "must be a plain value");
  return field == nullptr || field->text.empty() ? otherwise : std::string_view(field->text);
}

absl::StatusOr<bool> LooseBoolean(JsonObject& body, std::string_view name) {
  ECSM_ASSIGN_OR_RETURN(const std::string_view text, LooseText(body, name, "false"));
  bool value = false;
  if (!absl::SimpleAtob(Absl(text), &value)) return BadField(name, "must be true or false");
  return value;
}

absl::Status ReadTransitHash(const VaultRoute& route, TransitRequest& request) {
  ECSM_ASSIGN_OR_RETURN(std::string_view name, LooseText(request.body, "algorithm", "sha2-256"));
  ECSM_ASSIGN_OR_RETURN(name, LooseText(request.body, "hash_algorithm", name));
  if (!route.hash.empty()) name = route.hash;
  const auto found = std::ranges::find(kTransitHashes, name, &TransitHash::name);
  if (found == kTransitHashes.end()) {
    return BadField("hash_algorithm",
                    absl::StrCat("must be sha2-224, sha2-256, sha2-384 or sha2-512, not ",
                                 Excerpt(name), route.hash.empty() ? "" : kSlashInName));
  }
  if (name.starts_with("sha3") && !request.prehashed) {
    return absl::UnimplementedError("ecsm does not compute SHA-3; send the digest with prehashed");
  }
  request.hash = found->hash;
  return absl::OkStatus();
}

absl::Status ReadTransitSignature(absl::string_view text, bool jws, TransitInput& read) {
  const size_t colon = absl::ConsumePrefix(&text, "vault:v") ? text.find(':') : text.npos;
  if (colon == text.npos || !absl::SimpleAtoi(text.substr(0, colon), &read.version) ||
      read.version == 0) {
    return BadField("signature", "must start with vault:vN:, where N is the key's version");
  }
  text.remove_prefix(colon + 1);
  const bool decoded =
      jws ? text.find('=') == text.npos && absl::WebSafeBase64Unescape(text, &read.signature)
          : ReadPaddedBase64(Std(text), read.signature);
  if (decoded) return absl::OkStatus();
  return BadField("signature", "is not in the base64 that goes with its marshaling_algorithm");
}

}  // namespace

std::string TransitType(Curve curve) {
  const CurveInfo& info = Info(curve);
  return (info.form == CurveForm::kWeierstrass ? "ecdsa-" : "") +
         absl::AsciiStrToLower(absl::StrReplaceAll(Absl(info.name), {{"-", ""}}));
}

absl::StatusOr<Curve> ReadTransitKeyType(std::string_view text) {
  ECSM_ASSIGN_OR_RETURN(JsonObject body, ReadJsonObject(text));
  for (const char* option :
       {"exportable", "allow_plaintext_backup", "derived", "convergent_encryption"}) {
    ECSM_ASSIGN_OR_RETURN(const bool asked, LooseBoolean(body, option));
    if (asked) {
      return absl::UnimplementedError(absl::StrCat(
          option, " is not offered; a private key stays in ecsm and is used as it is"));
    }
  }
  ECSM_ASSIGN_OR_RETURN(const std::string_view period, LooseText(body, "auto_rotate_period", "0"));
  if (period.find_first_of("123456789") != std::string_view::npos) {
    return absl::UnimplementedError("auto_rotate_period is not offered; call keys/NAME/rotate");
  }
  ECSM_ASSIGN_OR_RETURN(const std::string_view type, LooseText(body, "type", "aes256-gcm96"));
  for (const CurveInfo& curve : AllCurves()) {
    if (curve.form != CurveForm::kMontgomery && TransitType(curve.id) == type) return curve.id;
  }
  return absl::UnimplementedError("the key type " + Excerpt(type) +
                                  " is not offered; use ecdsa-p256, ecdsa-p384, ecdsa-p521, "
                                  "ecdsa-secp256k1 or ed25519");
}

absl::StatusOr<TransitRequest> ReadTransitRequest(const VaultRoute& route, std::string_view text,
                                                  size_t max_items) {
  TransitRequest request;
  ECSM_ASSIGN_OR_RETURN(request.body,
                        ReadJsonObject(text, {"batch_input", max_items, kItemFields}));
  JsonObject& body = request.body;
  const JsonField* batch = body.Find("batch_input");
  request.is_batch = batch != nullptr && batch->type != JsonField::Type::kNull;
  if (request.item_count() == 0) return BadField("batch_input", "is empty");

  ECSM_ASSIGN_OR_RETURN(request.prehashed, LooseBoolean(body, "prehashed"));
  ECSM_RETURN_IF_ERROR(ReadTransitHash(route, request));
  ECSM_ASSIGN_OR_RETURN(const auto marshaling, LooseText(body, "marshaling_algorithm", "asn1"));
  request.jws = marshaling == "jws";
  if (!request.jws && marshaling != "asn1") {
    return BadField("marshaling_algorithm", "must be asn1 or jws");
  }
  ECSM_ASSIGN_OR_RETURN(const std::string_view version, LooseText(body, "key_version", "0"));
  if (!absl::SimpleAtoi(Absl(version), &request.key_version)) {
    return BadField("key_version", "must be the number of a version, or 0 for the latest");
  }
  ECSM_ASSIGN_OR_RETURN(const std::string_view context, LooseText(body, "signature_context", ""));
  request.suits_ed25519 = !request.prehashed && request.hash != Hash::kSha512 && context.empty();

  for (const JsonField& field : body.fields) {
    if (std::ranges::find(kKnownFields, field.name) != kKnownFields.end()) continue;
    request.warnings.push_back("ignored the unknown parameter " + Excerpt(field.name));
  }
  return request;
}

absl::Status ReadTransitInput(std::span<JsonField> item, bool has_signature, bool jws,
                              TransitInput& read) {
  // Vault would sign the empty message, so that a misspelt name gave a signature of nothing.
  const JsonField* input = JsonObject::Find(item, "input");
  if (input == nullptr) return BadField("input", "is missing");
  const bool is_text =
      input->type == JsonField::Type::kString || input->type == JsonField::Type::kNull;
  if (!is_text || !ReadPaddedBase64(input->text, read.input)) {
    return BadField("input", "is not base64 with its padding");
  }
  if (!has_signature) return absl::OkStatus();
  const JsonField* signature = JsonObject::Find(item, "signature");
  if (signature == nullptr) return BadField("signature", "is missing");
  return ReadTransitSignature(signature->text, jws, read);
}

}  // namespace ecsm::server
