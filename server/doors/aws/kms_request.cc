#include "doors/aws/kms_request.h"

#include <algorithm>
#include <array>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "doors/api/json_text.h"
#include "key_formats/key_name.h"
#include "support/refusal.h"
#include "support/status_macros.h"
#include "support/text.h"

namespace ecsm::server {
namespace {

constexpr uint32_t kDefaultKeys = 100;
constexpr uint32_t kDefaultAliases = 50;
constexpr uint32_t kMaxLimit = 1000;

// In the order of KmsAction.
constexpr std::array kActionNames = {"GetPublicKey",       "DescribeKey", "Sign",       "Verify",
                                     "DeriveSharedSecret", "ListKeys",    "ListAliases"};

constexpr std::array<KmsCurve, 5> kKmsCurves = {{
    {Curve::kP256, "ECC_NIST_P256", "ECDSA_SHA_256"},
    {Curve::kP384, "ECC_NIST_P384", "ECDSA_SHA_384"},
    {Curve::kP521, "ECC_NIST_P521", "ECDSA_SHA_512"},
    {Curve::kSecp256k1, "ECC_SECG_P256K1", "ECDSA_SHA_256"},
    {Curve::kEd25519, "ECC_NIST_EDWARDS25519", "ED25519_SHA_512"},
}};

// By the start of the action's name.
constexpr std::pair<std::string_view, const char*> kAlternatives[] = {
    {"CreateKey", "make the key with `ecsm keys create NAME`, and use it as alias/NAME"},
    {"CreateAlias", "every key has the alias alias/NAME"},
    {"UpdateAlias", "`ecsm keys promote` moves an alias to another version"},
    {"ImportKeyMaterial", "use `ecsm keys import`"},
    {"GetParametersForImport", "use `ecsm keys import`"},
    {"RotateKey", "use `ecsm keys rotate`"},
    {"DisableKey", "use `ecsm keys disable`"},
    {"EnableKeyRotation", "use `ecsm keys rotate`"},
    {"EnableKey", "use `ecsm keys enable`"},
    {"ScheduleKeyDeletion", "use `ecsm keys delete`"},
    {"CancelKeyDeletion", "use `ecsm keys undelete`"},
    {"Encrypt", "agree on a key with DeriveSharedSecret, and encrypt locally"},
    {"Decrypt", "agree on a key with DeriveSharedSecret, and decrypt locally"},
    {"GenerateDataKeyPair", "use `ecsm keygen`"},
    {"GenerateDataKey", "agree on a key with DeriveSharedSecret"},
    {"GenerateRandom", "use the operating system's generator"},
};

std::string ArnOf(std::string_view resource) {
  return absl::StrCat("arn:aws:kms:ecsm:", Absl(kKmsAccount), ":", Absl(resource));
}

// The fields of one request. It keeps the first fault.
class KmsFields {
 public:
  explicit KmsFields(JsonObject object) : object_(std::move(object)) {}

  const absl::Status& status() const { return status_; }
  void Refuse(const absl::Status& status) { status_.Update(status); }

  bool Has(std::string_view name) {
    const JsonField* field = object_.Find(name);
    return field != nullptr && field->type != JsonField::Type::kNull;
  }

  // Without `otherwise`, the field is required.
  std::string Text(std::string_view name, const char* otherwise = nullptr,
                   JsonField::Type type = JsonField::Type::kString) {
    if (!Has(name)) {
      if (otherwise == nullptr) Refuse(BadField(name, "is required"));
      return otherwise != nullptr ? otherwise : "";
    }
    JsonField& field = *object_.Find(name);
    if (field.type != type) Refuse(BadField(name, "has the wrong JSON type"));
    return std::move(field.text);
  }

  std::string Bytes(std::string_view name) {
    std::string bytes;
    if (!ReadPaddedBase64(Text(name), bytes)) Refuse(BadField(name, "is not base64"));
    return bytes;
  }

 private:
  JsonObject object_;
  absl::Status status_;
};

void ReadSigning(KmsFields& fields, KmsRequest& request) {
  request.message = fields.Bytes("Message");
  const std::string type = fields.Text("MessageType", "RAW");
  request.is_digest = type == "DIGEST";
  if (type != "RAW" && !request.is_digest) {
    fields.Refuse(BadField("MessageType", "must be RAW or DIGEST"));
  }
  request.algorithm = fields.Text("SigningAlgorithm");
  if (request.algorithm == "ED25519_PH_SHA_512") {
    fields.Refuse(absl::UnimplementedError(
        "ED25519_PH_SHA_512 is not offered; send the whole message with ED25519_SHA_512"));
  } else if (std::ranges::count(kKmsCurves, request.algorithm, &KmsCurve::algorithm) == 0) {
    fields.Refuse(BadField("SigningAlgorithm",
                           "must be ECDSA_SHA_256, ECDSA_SHA_384, ECDSA_SHA_512 or "
                           "ED25519_SHA_512; ecsm has only elliptic-curve keys, and no RSA"));
  }
}

void ReadAgreement(KmsFields& fields, KmsRequest& request) {
  if (fields.Text("KeyAgreementAlgorithm") != "ECDH") {
    fields.Refuse(BadField("KeyAgreementAlgorithm", "must be ECDH"));
  }
  request.public_key = fields.Bytes("PublicKey");
  // To ignore it would hand out in the clear what the caller wants sealed.
  if (fields.Has("Recipient")) {
    fields.Refuse(absl::UnimplementedError("Recipient, for enclaves, is not offered"));
  }
}

void ReadPaging(KmsFields& fields, KmsRequest& request) {
  if (fields.Has("Limit") &&
      (!absl::SimpleAtoi(fields.Text("Limit", nullptr, JsonField::Type::kNumber), &request.limit) ||
       request.limit < 1 || request.limit > kMaxLimit)) {
    fields.Refuse(BadField("Limit", absl::StrCat("must be from 1 to ", kMaxLimit)));
  }
  if (!fields.Has("Marker")) return;
  const std::optional<KmsMarker> marker = KmsMarker::Parse(fields.Text("Marker"));
  if (!marker) fields.Refuse(BadField("Marker", "is not the NextMarker of an earlier page"));
  request.marker = marker.value_or(KmsMarker());
}

}  // namespace

absl::StatusOr<KmsAction> ReadKmsAction(std::string_view target) {
  absl::string_view name = Absl(target);
  if (!absl::ConsumePrefix(&name, "TrentService.")) {
    return absl::UnimplementedError("X-Amz-Target names a service other than AWS KMS");
  }
  const auto found = std::ranges::find(kActionNames, name);
  if (found != kActionNames.end()) return static_cast<KmsAction>(found - kActionNames.begin());
  const std::string refusal = Excerpt(Std(name)) + " is not offered; ";
  for (const auto& [start, alternative] : kAlternatives) {
    if (Std(name).starts_with(start)) return absl::UnimplementedError(refusal + alternative);
  }
  return absl::UnimplementedError(refusal + "ecsm has " + absl::StrJoin(kActionNames, ", "));
}

std::optional<KmsKey> KmsKey::Parse(std::string_view text) {
  absl::string_view rest = Absl(text);
  if (text.starts_with("arn:")) {  // arn:PARTITION:kms:REGION:ACCOUNT:RESOURCE
    const std::vector<absl::string_view> parts = absl::StrSplit(rest, absl::MaxSplits(':', 5));
    if (parts.size() != 6 || parts[2] != "kms") return std::nullopt;
    rest = absl::StripPrefix(parts[5], "key/");
  }
  const bool is_alias = absl::ConsumePrefix(&rest, "alias/");
  const size_t at = rest.find('@');
  KmsKey key{std::string(rest.substr(0, at))};
  if (!is_alias) std::ranges::replace(key.name, '+', '/');
  const bool has_version = at != absl::string_view::npos;
  if (has_version && (!absl::SimpleAtoi(rest.substr(at + 1), &key.version) || key.version == 0)) {
    return std::nullopt;
  }
  return IsKeyName(key.name) && (is_alias || has_version) ? std::optional(key) : std::nullopt;
}

std::string KmsKey::Id() const {
  return absl::StrCat(absl::StrReplaceAll(name, {{"/", "+"}}), "@", version);
}
std::string KmsKey::Arn() const { return ArnOf("key/" + Id()); }
std::string KmsKey::Alias() const { return "alias/" + name; }
std::string KmsKey::AliasArn() const { return ArnOf(Alias()); }

std::optional<KmsMarker> KmsMarker::Parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  KmsMarker marker{std::string(text.substr(0, colon))};
  if (colon + 1 == text.size()) return marker;
  const std::optional<KmsKey> last = KmsKey::Parse(text.substr(colon + 1));
  if (!last || last->version == 0) return std::nullopt;
  marker.last = *last;
  return marker;
}

std::string KmsMarker::ToString() const {
  return absl::StrCat(page_token, ":", last.name.empty() ? "" : last.Id());
}

const KmsCurve* FindKmsCurve(Curve curve) {
  const auto found = std::ranges::find(kKmsCurves, curve, &KmsCurve::curve);
  return found == kKmsCurves.end() ? nullptr : &*found;
}

absl::StatusOr<KmsRequest> ReadKmsRequest(KmsAction action, std::string_view body) {
  using enum KmsAction;
  ECSM_ASSIGN_OR_RETURN(JsonObject object, ReadJsonObject(body));
  KmsFields fields(std::move(object));
  KmsRequest request;
  const bool lists = action == kListKeys || action == kListAliases;
  if (!lists || (action == kListAliases && fields.Has("KeyId"))) {
    const std::string id = fields.Text("KeyId");
    request.key = KmsKey::Parse(id);
    if (!request.key) {
      fields.Refuse(absl::NotFoundError("no key has the id " + Excerpt(id) +
                                        "; the ecsm key NAME is alias/NAME"));
    }
  }
  request.limit = action == kListKeys ? kDefaultKeys : kDefaultAliases;
  if (lists) ReadPaging(fields, request);
  if (action == kSign || action == kVerify) ReadSigning(fields, request);
  if (action == kVerify) request.signature = fields.Bytes("Signature");
  if (action == kDeriveSharedSecret) ReadAgreement(fields, request);
  request.dry_run = fields.Text("DryRun", "false", JsonField::Type::kBoolean) == "true";
  ECSM_RETURN_IF_ERROR(fields.status());
  return request;
}

}  // namespace ecsm::server
