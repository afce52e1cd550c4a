#include "hsm/wrapping.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>
#include <openssl/rand.h>
#include <openssl/rsa.h>

#include <array>

#include "absl/strings/str_cat.h"
#include "support/codecs.h"
#include "support/openssl.h"
#include "support/secret_text.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr std::string_view kGcmName = "aes-gcm";
constexpr size_t kGcmNonceBytes = 12;
constexpr size_t kGcmTagBits = 128;
constexpr int kMinRsaBits = 2048;

struct OaepHash {
  std::string_view name;
  const char* digest;
  CK_MECHANISM_TYPE hash;
  CK_RSA_PKCS_MGF_TYPE mask;
};

// The preferred one first. OAEP does not need a hash that resists collisions.
constexpr std::array<OaepHash, 2> kOaepHashes = {{
    {"rsa-oaep-sha256", "SHA256", CKM_SHA256, CKG_MGF1_SHA256},
    {"rsa-oaep-sha1", "SHA1", CKM_SHA_1, CKG_MGF1_SHA1},
}};

uint8_t* BytesOf(std::string& text) { return reinterpret_cast<uint8_t*>(text.data()); }

CK_GCM_PARAMS GcmParameters(std::string& nonce) {
  return {BytesOf(nonce), kGcmNonceBytes, 8 * kGcmNonceBytes, nullptr, 0, kGcmTagBits};
}

absl::StatusOr<std::string> EncryptGcm(const Token& token, std::string_view secret) {
  std::string nonce(kGcmNonceBytes, '\0');
  if (RAND_bytes(BytesOf(nonce), kGcmNonceBytes) != 1) {
    return absl::InternalError("OpenSSL has no randomness");
  }
  CK_GCM_PARAMS gcm = GcmParameters(nonce);
  ECSM_ASSIGN_OR_RETURN(const SecretString sealed,
                        token.Encrypt({CKM_AES_GCM, &gcm, sizeof gcm}, secret));
  return nonce + sealed.Reveal();  // Only now, since a token may put its own nonce there.
}

// Done here, since not every token keeps a public key, or encrypts with one.
absl::StatusOr<std::string> EncryptOaep(const Token& token, const OaepHash& oaep,
                                        std::string_view secret) {
  ECSM_ASSIGN_OR_RETURN(std::string modulus, token.Attribute(CKA_MODULUS));
  ECSM_ASSIGN_OR_RETURN(std::string exponent, token.Attribute(CKA_PUBLIC_EXPONENT));
  const Owned<BIGNUM, BN_free> n(BN_bin2bn(BytesOf(modulus), modulus.size(), nullptr));
  const Owned<BIGNUM, BN_free> e(BN_bin2bn(BytesOf(exponent), exponent.size(), nullptr));
  absl::Status failed = absl::InternalError("OpenSSL could not encrypt to the RSA key");
  const Owned<OSSL_PARAM_BLD, OSSL_PARAM_BLD_free> builder(OSSL_PARAM_BLD_new());
  if (!n || !e || !builder ||
      OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_N, n.get()) != 1 ||
      OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_E, e.get()) != 1) {
    return failed;
  }
  if (BN_num_bits(n.get()) < kMinRsaBits) {
    return absl::FailedPreconditionError(
        absl::StrCat("an RSA key needs at least ", kMinRsaBits, " bits"));
  }

  using Context = Owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free>;
  const Owned<OSSL_PARAM, OSSL_PARAM_free> numbers(OSSL_PARAM_BLD_to_param(builder.get()));
  const Context reader(EVP_PKEY_CTX_new_from_name(nullptr, "RSA", nullptr));
  EVP_PKEY* made = nullptr;
  if (EVP_PKEY_fromdata_init(reader.get()) != 1 ||
      EVP_PKEY_fromdata(reader.get(), &made, EVP_PKEY_PUBLIC_KEY, numbers.get()) != 1) {
    return failed;
  }
  const Owned<EVP_PKEY, EVP_PKEY_free> key(made);
  const Context context(EVP_PKEY_CTX_new_from_pkey(nullptr, key.get(), nullptr));
  std::string sealed(modulus.size(), '\0');
  size_t size = sealed.size();
  if (EVP_PKEY_encrypt_init(context.get()) != 1 ||
      EVP_PKEY_CTX_set_rsa_padding(context.get(), RSA_PKCS1_OAEP_PADDING) != 1 ||
      EVP_PKEY_CTX_set_rsa_oaep_md_name(context.get(), oaep.digest, nullptr) != 1 ||
      EVP_PKEY_encrypt(context.get(), BytesOf(sealed), &size,
                       reinterpret_cast<const uint8_t*>(secret.data()), secret.size()) != 1) {
    return failed;
  }
  sealed.resize(size);
  return sealed;
}

absl::StatusOr<SecretString> Proven(const Token& token, std::string_view secret,
                                    std::string_view mechanism, std::string_view sealed) {
  SecretString wrapped;
  wrapped.Reveal() =
      absl::StrCat(Absl(mechanism), ":", ToBase64(sealed, Base64::kStandard).Reveal());
  const absl::StatusOr<SecretString> back = UnwrapWith(token, wrapped.Reveal());
  if (!back.ok() && !absl::IsDataLoss(back.status())) return back.status();
  if (back.ok() && ct::Equal(back->Reveal(), secret)) return wrapped;
  return absl::FailedPreconditionError(
      absl::StrCat("the token does not undo ", Absl(mechanism), " with this key"));
}

}  // namespace

absl::StatusOr<SecretString> WrapWith(const Token& token, std::string_view secret) {
  if (token.key_type() == CKK_AES) {
    ECSM_ASSIGN_OR_RETURN(const std::string sealed, EncryptGcm(token, secret));
    return Proven(token, secret, kGcmName, sealed);
  }
  // PKCS#11 has no way to ask which hashes a token takes.
  absl::StatusOr<SecretString> wrapped;
  for (const OaepHash& oaep : kOaepHashes) {
    ECSM_ASSIGN_OR_RETURN(const std::string sealed, EncryptOaep(token, oaep, secret));
    wrapped = Proven(token, secret, oaep.name, sealed);
    if (wrapped.ok()) break;
  }
  return wrapped;
}

absl::StatusOr<SecretString> UnwrapWith(const Token& token, std::string_view wrapped) {
  const std::string_view mechanism = ct::TakeField(":", wrapped);
  const std::optional<SecretString> decoded = FromBase64(wrapped, Base64::kStandard);
  if (!decoded || decoded->Reveal().size() <= kGcmNonceBytes) {
    return absl::DataLossError("the line is damaged");
  }
  const std::string_view sealed = decoded->Reveal();
  if (mechanism == kGcmName && token.key_type() == CKK_AES) {
    std::string nonce(sealed.substr(0, kGcmNonceBytes));
    CK_GCM_PARAMS gcm = GcmParameters(nonce);
    return token.Decrypt({CKM_AES_GCM, &gcm, sizeof gcm}, sealed.substr(kGcmNonceBytes));
  }
  for (const OaepHash& oaep : kOaepHashes) {
    if (mechanism != oaep.name || token.key_type() != CKK_RSA) continue;
    CK_RSA_PKCS_OAEP_PARAMS hashes = {oaep.hash, oaep.mask, CKZ_DATA_SPECIFIED, nullptr, 0};
    return token.Decrypt({CKM_RSA_PKCS_OAEP, &hashes, sizeof hashes}, sealed);
  }
  return absl::DataLossError("another kind of key wrapped it");
}

}  // namespace ecsm::server
