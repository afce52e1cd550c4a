#include "api.h"

#include <sys/random.h>

#include <nlohmann/json.hpp>

#include "support/codecs.h"
#include "support/secret_text.h"

namespace ecsm::pkcs11 {
namespace {

using Json = nlohmann::json;
using server::Base64;

constexpr int kKeysInAPage = 250;

// A label can be any bytes. What is not UTF-8 names no key, and the server says so.
std::string Text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string Encoded(std::string_view bytes) {
  return server::ToBase64(bytes, Base64::kStandard).Reveal();
}

SecretString Decoded(std::string_view text) {
  std::optional<SecretString> bytes = server::FromBase64(text, Base64::kStandard);
  Require(bytes.has_value(), CKR_DEVICE_ERROR, "the server's answer has broken base64");
  return *std::move(bytes);
}

std::string BytesOf(const Json& field) { return Decoded(field.get<std::string>()).Reveal(); }

// `if_invalid` is the code for an argument that the server does not accept.
void RequireOk(const Response& response, CK_RV if_invalid) {
  if (response.status == 200) return;
  const Json error = Json::parse(response.body.Reveal(), nullptr, false);
  const std::string code = error.is_object() ? error.value("code", "") : "";
  if (code.empty()) {
    throw Failure(CKR_DEVICE_ERROR, "status " + std::to_string(response.status) +
                                        " is no answer of ecsmd's --http_listen");
  }
  throw Failure(code == "invalid_argument"      ? if_invalid
                : code == "unauthenticated"     ? CKR_USER_NOT_LOGGED_IN
                : code == "permission_denied"   ? CKR_FUNCTION_REJECTED
                : code == "not_found"           ? CKR_KEY_HANDLE_INVALID
                : code == "failed_precondition" ? CKR_KEY_FUNCTION_NOT_PERMITTED
                : code == "already_exists"      ? CKR_ATTRIBUTE_VALUE_INVALID
                                                : CKR_DEVICE_ERROR,
                code + ": " + error.value("message", ""));
}

Json Answer(const Response& response, CK_RV if_invalid) {
  RequireOk(response, if_invalid);
  return Json::parse(response.body.Reveal());
}

bool IsEnabled(const Json& json) { return json.value("state", "") == "KEY_STATE_ENABLED"; }

KeyVersion ReadVersion(const Json& key, const Json& version, const Curve& curve) {
  std::string_view pem = version.at("publicKeyPem").get_ref<const std::string&>();
  server::ct::TakeField("\n", pem);
  KeyVersion read{.name = key.at("name"),
                  .number = version.at("version"),
                  .primary = version.at("version") == key.at("primaryVersion"),
                  .signs = key.at("purpose") == "KEY_PURPOSE_SIGN",
                  .curve = &curve,
                  .point = BytesOf(version.at("publicKey").at("point")),
                  .public_key_info = Decoded(pem.substr(0, pem.find('-'))).Reveal(),
                  .certificates = {}};
  for (const Json& certificate : version.value("certificateChain", Json::array())) {
    read.certificates.push_back(BytesOf(certificate));
  }
  return read;
}

void VisitVersions(const Json& key, const Api::Visit& visit) {
  const Curve* curve = CurveNamed(key.at("curve").get<std::string>());
  if (curve == nullptr || !IsEnabled(key)) return;
  for (const bool primary : {true, false}) {
    for (const Json& version : key.at("versions")) {
      if (IsEnabled(version) && (version.at("version") == key.at("primaryVersion")) == primary) {
        visit(ReadVersion(key, version, *curve));
      }
    }
  }
}

Json Using(const KeyVersion& key) {
  Json request;
  request["storedKey"]["name"] = key.name;
  request["storedKey"]["version"] = key.number;
  return request;
}

Json SignatureRequest(const KeyVersion& key, const Signed& input) {
  Json request = Using(key);
  request["format"] = "SIGNATURE_FORMAT_RAW";
  request[input.hash.empty() ? "message" : "digest"] = Encoded(input.bytes);
  if (!input.hash.empty()) request["hash"] = input.hash;
  return request;
}

std::string NewRequestId() {
  std::string random(18, '\0');
  Require(getrandom(random.data(), random.size(), 0) == std::ssize(random), CKR_FUNCTION_FAILED,
          "the kernel gave no random bytes");
  return Encoded(random);
}

}  // namespace

Response Api::Post(std::string_view method, std::string_view body) {
  return replicas_.Post({method, body, token_ ? token_->Reveal() : std::string_view()}, deadline_);
}

bool Api::IsAuthenticated() {
  const Response response = Post("CryptoService/GetCapabilities", "{}");
  if (response.status == 401) return false;
  RequireOk(response, CKR_DEVICE_ERROR);
  return true;
}

void Api::GetKey(std::string_view name, const Visit& visit) {
  const Response response = Post("KeyService/GetKey", Text({{"name", name}}));
  try {
    RequireOk(response, CKR_KEY_HANDLE_INVALID);
  } catch (const Failure& failure) {
    if (failure.code() == CKR_KEY_HANDLE_INVALID) return;
    throw;
  }
  VisitVersions(Json::parse(response.body.Reveal()).at("key"), visit);
}

void Api::ListKeys(std::string_view prefix, const Visit& visit) {
  Json request = {{"prefix", prefix}, {"pageSize", kKeysInAPage}};
  while (true) {
    Json page = Answer(Post("KeyService/ListKeys", Text(request)), CKR_DEVICE_ERROR);
    for (const Json& key : page["keys"]) VisitVersions(key, visit);
    if (page.value("nextPageToken", "").empty()) return;
    request["pageToken"] = page["nextPageToken"];
    Require(Clock::now() < deadline_, CKR_DEVICE_ERROR,
            "the slot has too many keys to list within the timeout; give it a prefix");
  }
}

KeyVersion Api::CreateKey(std::string_view name, const Curve& curve, bool signs) {
  // The identifier makes it safe to send this again.
  const Json request = {{"name", name},
                        {"curve", curve.api_name},
                        {"purpose", signs ? "KEY_PURPOSE_SIGN" : "KEY_PURPOSE_ECDH"},
                        {"requestId", NewRequestId()}};
  const Json key =
      Answer(Post("KeyService/CreateKey", Text(request)), CKR_ATTRIBUTE_VALUE_INVALID).at("key");
  return ReadVersion(key, key.at("versions").at(0), curve);
}

std::string Api::Sign(const KeyVersion& key, const Signed& input) {
  const Response response = Post("CryptoService/Sign", Text(SignatureRequest(key, input)));
  std::string signature = BytesOf(Answer(response, CKR_DATA_INVALID).at("signature"));
  Require(signature.size() == key.curve->signature_bytes(), CKR_DEVICE_ERROR,
          "the server's signature has the wrong length");
  return signature;
}

bool Api::Verify(const KeyVersion& key, const Signed& input, std::string_view signature) {
  Json request = SignatureRequest(key, input);
  request["signature"] = Encoded(signature);
  const Json answer = Answer(Post("CryptoService/Verify", Text(request)), CKR_DATA_INVALID);
  return answer.value("valid", false);
}

SecretString Api::Ecdh(const KeyVersion& key, std::string_view peer_point, bool cofactor) {
  Json request = Using(key);
  request["peerPublicKey"] = {{"curve", key.curve->api_name}, {"point", Encoded(peer_point)}};
  request["cofactor"] = cofactor;
  const Response response = Post("CryptoService/Ecdh", Text(request));
  RequireOk(response, CKR_MECHANISM_PARAM_INVALID);
  // The JSON parser would branch on the secret, and leave copies of it.
  std::string_view rest = response.body.Reveal();
  server::ct::TakeField("\"sharedSecret\"", rest);
  server::ct::TakeField("\"", rest);
  SecretString secret = Decoded(server::ct::TakeField("\"", rest));
  Require(secret.Reveal().size() == key.curve->field_bytes(), CKR_DEVICE_ERROR,
          "the server's shared secret has the wrong length");
  return secret;
}

}  // namespace ecsm::pkcs11
