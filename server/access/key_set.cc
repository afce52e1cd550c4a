#include "access/key_set.h"

#include <openssl/bn.h>
#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "key_formats/key_formats.h"
#include "support/codecs.h"
#include "support/openssl.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

using Json = nlohmann::json;
using RsaNumber = Owned<BIGNUM, BN_free>;

// RFC 7518 sets the least. The others bound what a forged token can cost.
constexpr int kLeastModulusBits = 2048;
constexpr int kMostModulusBits = 8192;
constexpr int kMostExponentBits = 32;

absl::StatusOr<Json> ReadDocument(std::string_view text) {
  if (text.size() > KeySet::kMaxBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("is larger than ", KeySet::kMaxBytes >> 10, " KiB"));
  }
  Json document = Json::parse(Trimmed(text), nullptr, /*allow_exceptions=*/false);
  if (!document.is_object()) return absl::InvalidArgumentError("is not a JSON object");
  return document;
}

// Empty unless it is a string.
std::string StringAt(const Json& object, const char* name) {
  const auto found = object.find(name);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

bool IsForSignatures(const Json& jwk) {
  if (const std::string use = StringAt(jwk, "use"); !use.empty() && use != "sig") return false;
  const auto operations = jwk.find("key_ops");
  return operations == jwk.end() || !operations->is_array() ||
         std::find(operations->begin(), operations->end(), "verify") != operations->end();
}

RsaNumber NumberAt(const Json& jwk, const char* name) {
  const std::optional<SecretString> bytes = FromBase64(StringAt(jwk, name), Base64::kUrl);
  if (!bytes) return nullptr;
  const ByteView digits = AsBytes(bytes->Reveal());
  return RsaNumber(BN_bin2bn(digits.data(), static_cast<int>(digits.size()), nullptr));
}

bool IsOddWithBits(const RsaNumber& number, int least, int most) {
  return number && BN_is_odd(number.get()) == 1 && BN_num_bits(number.get()) >= least &&
         BN_num_bits(number.get()) <= most;
}

absl::StatusOr<std::shared_ptr<EVP_PKEY>> ReadRsaKey(const Json& jwk) {
  const RsaNumber n = NumberAt(jwk, "n");
  const RsaNumber e = NumberAt(jwk, "e");
  if (!IsOddWithBits(n, kLeastModulusBits, kMostModulusBits) ||
      !IsOddWithBits(e, 2, kMostExponentBits)) {
    return absl::InvalidArgumentError(absl::StrCat("is not an RSA key of ", kLeastModulusBits,
                                                   " to ", kMostModulusBits,
                                                   " bits with a usual exponent"));
  }
  const Owned<OSSL_PARAM_BLD, OSSL_PARAM_BLD_free> builder(OSSL_PARAM_BLD_new());
  Owned<OSSL_PARAM, OSSL_PARAM_free> parts;
  if (builder && OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_N, n.get()) == 1 &&
      OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_E, e.get()) == 1) {
    parts.reset(OSSL_PARAM_BLD_to_param(builder.get()));
  }
  const Owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free> context(
      EVP_PKEY_CTX_new_from_name(nullptr, "RSA", nullptr));
  EVP_PKEY* key = nullptr;
  if (!parts || !context || EVP_PKEY_fromdata_init(context.get()) != 1 ||
      EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_PUBLIC_KEY, parts.get()) != 1) {
    ERR_clear_error();
    return absl::InvalidArgumentError("is an RSA key that OpenSSL does not take");
  }
  return std::shared_ptr<EVP_PKEY>(key, EVP_PKEY_free);
}

}  // namespace

absl::Status KeySet::Key::Read(const Engine& engine, const Json& jwk) {
  if (!IsForSignatures(jwk)) return absl::InvalidArgumentError("is not for signatures");
  if (!StringAt(jwk, "d").empty()) {
    return absl::InvalidArgumentError("was published with its private half");
  }
  Json numbers = {{"kty", StringAt(jwk, "kty")}};
  if (numbers["kty"] == "RSA") {
    for (const char* name : {"n", "e"}) numbers[name] = StringAt(jwk, name);
    ECSM_ASSIGN_OR_RETURN(rsa, ReadRsaKey(numbers));
    algorithm = JwsAlgorithm::kRs256;
  } else if (numbers["kty"] == "EC" && StringAt(jwk, "crv") == "P-256") {
    for (const char* name : {"crv", "x", "y"}) numbers[name] = StringAt(jwk, name);
    ECSM_ASSIGN_OR_RETURN(point, DecodePublicKey(engine, KeyEncoding::kJwk, numbers.dump()));
    algorithm = JwsAlgorithm::kEs256;
  } else {
    return absl::InvalidArgumentError("is neither an RSA key nor one on P-256");
  }
  if (const std::string stated = StringAt(jwk, "alg");
      !stated.empty() && stated != Name(*algorithm)) {
    return absl::InvalidArgumentError(absl::StrCat("has an `alg` other than ", Name(*algorithm)));
  }
  fingerprint = Sha256(numbers.dump());
  return absl::OkStatus();
}

bool KeySet::Key::SignedVartime(const Engine& engine, const Jwt& jwt) const {
  const ByteView message = AsBytes(jwt.signed_text);
  const ByteView signature = AsBytes(jwt.signature.Reveal());
  if (point) {
    VerifyOp op;
    op.key = &*point;
    op.data.bytes = message;
    op.format = SignatureFormat::kRaw;
    op.signature = signature;
    engine.Run(Curve::kP256, op);
    return op.status.ok() && op.valid;
  }
  const absl::Cleanup forget_errors = [] { ERR_clear_error(); };
  const Owned<EVP_MD_CTX, EVP_MD_CTX_free> context(EVP_MD_CTX_new());
  return context &&
         EVP_DigestVerifyInit(context.get(), nullptr, EVP_sha256(), nullptr, rsa.get()) == 1 &&
         EVP_DigestVerify(context.get(), signature.data(), signature.size(), message.data(),
                          message.size()) == 1;
}

absl::StatusOr<KeySet> KeySet::Parse(const Engine& engine, std::string_view json) {
  ECSM_ASSIGN_OR_RETURN(const Json document, ReadDocument(json));
  const auto listed = document.find("keys");
  if (listed == document.end() || !listed->is_array()) {
    return absl::InvalidArgumentError(R"(is not a JWK Set, which has a list "keys")");
  }
  if (listed->size() > kMaxKeys) {
    return absl::InvalidArgumentError(absl::StrCat("has more than ", kMaxKeys, " keys"));
  }
  KeySet set;
  for (const Json& jwk : *listed) {
    Key& key = set.keys_.emplace_back();
    key.id = StringAt(jwk, "kid");
    if (absl::Status read = key.Read(engine, jwk); !read.ok()) key.algorithm = std::move(read);
  }
  return set;
}

absl::StatusOr<Digest> KeySet::SignerVartime(const Engine& engine, const Jwt& jwt) const {
  absl::Status refusal =
      absl::NotFoundError(jwt.key_id.empty() ? "none of its issuer's keys signed the token"
                                             : "the token's issuer has no key with its `kid`");
  for (const Key& key : keys_) {
    if (!jwt.key_id.empty() && key.id != jwt.key_id) continue;
    const bool agrees = key.algorithm.ok() && *key.algorithm == jwt.algorithm;
    if (agrees && key.SignedVartime(engine, jwt)) return key.fingerprint;
    if (jwt.key_id.empty()) continue;
    constexpr const char* kWrongKind = "the token is signed with the wrong kind of key: ";
    refusal = absl::UnauthenticatedError(
        agrees ? "the token's signature is wrong"
        : key.algorithm.ok()
            ? absl::StrCat(kWrongKind, "it says ", Name(jwt.algorithm),
                           ", but the key with its `kid` is for ", Name(*key.algorithm))
            : absl::StrCat(kWrongKind, "the key with its `kid` ",
                           key.algorithm.status().message()));
  }
  return refusal;
}

bool KeySet::Has(const Digest& fingerprint) const {
  return std::ranges::any_of(
      keys_, [&](const Key& key) { return key.algorithm.ok() && key.fingerprint == fingerprint; });
}

size_t KeySet::usable_keys() const {
  return std::ranges::count_if(keys_, [](const Key& key) { return key.algorithm.ok(); });
}

absl::StatusOr<std::string> KeySetUrlIn(std::string_view document, std::string_view issuer) {
  ECSM_ASSIGN_OR_RETURN(const Json json, ReadDocument(document));
  if (StringAt(json, "issuer") != issuer) {
    return absl::InvalidArgumentError("has an `issuer` that is not exactly the policy's `url`");
  }
  std::string url = StringAt(json, "jwks_uri");
  if (url.starts_with("https://")) return url;
  return absl::InvalidArgumentError("has no `jwks_uri` that starts with https://");
}

}  // namespace ecsm::server
