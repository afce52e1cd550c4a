#include "doors/aws/kms_answers.h"

#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "doors/api/api_handler.h"
#include "doors/api/json_text.h"
#include "key_formats/asn1_keys.h"
#include "support/codecs.h"
#include "support/pem.h"
#include "support/refusal.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

using nlohmann::json;

constexpr std::string_view kKmsContentType = "application/x-amz-json-1.1";

// A key's name has no spaces, so it cannot supply these words.
const char* StateErrorType(absl::string_view message) {
  return absl::StrContains(message, "\" is for ")  ? "InvalidKeyUsageException"
         : absl::StrContains(message, " disabled") ? "DisabledException"
                                                   : "KMSInvalidStateException";
}

const char* ArgumentErrorType(const absl::Status& status) {
  const std::optional<FieldFault> fault = FieldFaultOf(status);
  if (!fault) return "SerializationException";
  const bool marker = fault->field == "Marker" || fault->field == "page_token";
  return marker ? "InvalidMarkerException" : "ValidationException";
}

json AboutKey(const StoredKey& key, const KmsCurve& curve) {
  json about = {{"KeySpec", curve.key_spec}, {"CustomerMasterKeySpec", curve.key_spec}};
  if (key.purpose == Purpose::kSign) {
    about["KeyUsage"] = "SIGN_VERIFY";
    about["SigningAlgorithms"] = json::array({curve.algorithm});
  } else {
    about["KeyUsage"] = "KEY_AGREEMENT";
    about["KeyAgreementAlgorithms"] = json::array({"ECDH"});
  }
  return about;
}

json AliasEntry(const KmsKey& target) {
  json entry = {{"AliasName", target.Alias()}, {"AliasArn", target.AliasArn()}};
  if (target.version != 0) entry["TargetKeyId"] = target.Id();
  return entry;
}

std::string ListOf(const char* name, json entries, const std::optional<KmsMarker>& next) {
  json list = {{name, std::move(entries)}, {"Truncated", next.has_value()}};
  if (next) list["NextMarker"] = next->ToString();
  return list.dump();
}

std::optional<KmsMarker> MarkerAfter(const KeyPage& page) {
  if (page.continue_after.empty()) return std::nullopt;
  return KmsMarker{page.continue_after};
}

std::string Aliases(const KeyPage& page) {
  json entries = json::array();
  for (const StoredKey& key : page.keys) {
    if (FindKmsCurve(key.curve) != nullptr) entries.push_back(AliasEntry({key.name, key.primary}));
  }
  for (const std::string& name : page.unreadable) entries.push_back(AliasEntry({name}));
  return ListOf("Aliases", std::move(entries), MarkerAfter(page));
}

// Each version is a key of its own here, so the limit may fall within one of ours.
std::string Keys(const KmsRequest& request, const KeyPage& page) {
  json entries = json::array();
  KmsMarker reached = request.marker;
  for (const StoredKey& key : page.keys) {
    for (const KeyVersion& version : key.versions) {
      if (FindKmsCurve(key.curve) == nullptr ||
          std::tie(key.name, version.number) <= std::tie(reached.last.name, reached.last.version)) {
        continue;
      }
      if (entries.size() == request.limit) return ListOf("Keys", std::move(entries), reached);
      reached.last = {key.name, version.number};
      entries.push_back({{"KeyId", reached.last.Id()}, {"KeyArn", reached.last.Arn()}});
    }
    reached.page_token = key.name;
  }
  return ListOf("Keys", std::move(entries), MarkerAfter(page));
}

}  // namespace

HttpResponse KmsSuccess(std::string json) { return {200, kKmsContentType, std::move(json)}; }

HttpResponse KmsError(int status, std::string_view type, std::string_view message) {
  return {status, kKmsContentType,
          absl::StrCat(R"({"__type":")", Absl(type), R"(","message":)", JsonString(message), "}")};
}

HttpResponse KmsError(const absl::Status& status) {
  const std::string message = Respelled(status, {{"stored_key", "KeyId"},
                                                 {"name", "KeyId"},
                                                 {"message", "Message"},
                                                 {"digest", "Message, as a DIGEST,"},
                                                 {"signature", "Signature"},
                                                 {"peer_public_key", "PublicKey"},
                                                 {"page_token", "Marker"}});
  switch (status.code()) {
    using enum absl::StatusCode;
    case kInvalidArgument:
      return KmsError(400, ArgumentErrorType(status), message);
    case kNotFound:
      return KmsError(400, "NotFoundException", message);
    case kFailedPrecondition:
      return KmsError(400, StateErrorType(status.message()), message);
    case kUnauthenticated:
      return KmsError(400, "UnrecognizedClientException",
                      message + " (an ecsm token travels as AWS_SESSION_TOKEN)");
    case kPermissionDenied:
      return KmsError(400, "AccessDeniedException", message);
    case kResourceExhausted:
      return KmsError(400, "ThrottlingException", message);
    case kUnimplemented:
      return KmsError(400, "UnsupportedOperationException", message);
    case kUnavailable:
      return KmsError(500, "KeyUnavailableException", message);
    case kDeadlineExceeded:
      return KmsError(500, "DependencyTimeoutException", message);
    default:
      return KmsError(500, "KMSInternalException", message);
  }
}

absl::StatusOr<KmsCurve> RequireKmsCurve(Curve curve) {
  if (const KmsCurve* found = FindKmsCurve(curve)) return *found;
  return absl::UnimplementedError(absl::StrCat("the key is on ", Absl(Info(curve).name),
                                               ", which AWS KMS lacks; use ecsm's own API"));
}

absl::Status WrongKmsAlgorithm(const KmsRequest& request, const KmsCurve& curve) {
  return absl::FailedPreconditionError(absl::StrCat("key \"", request.key->name, "\" is for ",
                                                    Absl(curve.algorithm), ", not for ",
                                                    request.algorithm));
}

// No value here needs an escape.
HttpResponse KmsOperationAnswer(const KmsRequest& request, const Answer& answer) {
  const auto* verified = std::get_if<VerifyOp>(&answer.op);
  if (verified != nullptr && !verified->valid) {
    return KmsError(400, "KMSInvalidSignatureException", verified->reason);
  }
  if (request.dry_run) {
    return KmsError(400, "DryRunOperationException", "it would have succeeded, but DryRun is set");
  }
  const std::string start =
      absl::StrCat(R"({"KeyId":")", KmsKey{request.key->name, answer.key_version}.Arn(), "\",");
  if (const auto* agreed = std::get_if<EcdhOp>(&answer.op)) {
    const SecretString secret = ToBase64(AsText(agreed->shared_secret.Reveal()), Base64::kStandard);
    return KmsSuccess(absl::StrCat(
        start, R"("KeyAgreementAlgorithm":"ECDH","KeyOrigin":"AWS_KMS","SharedSecret":")",
        secret.Reveal(), "\"}"));
  }
  const std::string end = absl::StrCat(R"(,"SigningAlgorithm":")", request.algorithm, "\"}");
  if (verified != nullptr) return KmsSuccess(absl::StrCat(start, R"("SignatureValid":true)", end));
  const std::string_view signature = AsText(std::get<SignOp>(answer.op).signature.view());
  return KmsSuccess(
      absl::StrCat(start, R"("Signature":")", absl::Base64Escape(Absl(signature)), "\"", end));
}

absl::StatusOr<std::string> KmsKeyAnswer(KmsAction action, uint32_t number, const StoredKey& key) {
  ECSM_ASSIGN_OR_RETURN(const KmsCurve curve, RequireKmsCurve(key.curve));
  const KeyVersion* version = key.Find(number == 0 ? key.primary : number);
  // Only GetPublicKey refuses a version that is there but cannot be used.
  const absl::Status usable = key.Select(key.purpose, number, false).status();
  if (version == nullptr || action == KmsAction::kGetPublicKey) ECSM_RETURN_IF_ERROR(usable);
  const KmsKey named{key.name, version->number};
  if (action == KmsAction::kListAliases) {
    json entries = json::array();
    if (named.version == key.primary) entries.push_back(AliasEntry(named));
    return ListOf("Aliases", std::move(entries), std::nullopt);
  }
  json about = AboutKey(key, curve);
  if (action == KmsAction::kGetPublicKey) {
    about["KeyId"] = named.Arn();
    const std::string pem = WritePem(version->pair.public_key);
    about["PublicKey"] = absl::Base64Escape(SplitPem(pem)->front().Der()->Reveal());
    return about.dump();
  }
  about.update({{"AWSAccountId", kKmsAccount},
                {"KeyId", named.Id()},
                {"Arn", named.Arn()},
                {"CreationDate", version->created},
                {"Description", ""},
                {"Enabled", usable.ok()},
                {"KeyState", usable.ok() ? "Enabled" : "Disabled"},
                {"KeyManager", "CUSTOMER"},
                {"MultiRegion", false},
                {"Origin", "AWS_KMS"}});
  return json{{"KeyMetadata", std::move(about)}}.dump();
}

std::string KmsListAnswer(KmsAction action, const KmsRequest& request, const KeyPage& page) {
  return action == KmsAction::kListKeys ? Keys(request, page) : Aliases(page);
}

}  // namespace ecsm::server
