#include "keys/wrapped_import.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>

#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "support/openssl.h"
#include "support/refusal.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr size_t kRsaBytes = 384;
constexpr size_t kAesBytes = 32;
constexpr size_t kWrapBlockBytes = 8;
constexpr size_t kMaxWrappedBytes = 64 << 10;
constexpr absl::Duration kTokenLife = absl::Hours(24);

using RsaKey = Owned<EVP_PKEY, EVP_PKEY_free>;

uint8_t* BytesIn(SecretString& text) { return reinterpret_cast<uint8_t*>(text.Reveal().data()); }

// A token is the master key's id, the time of expiry and the sealed RSA key, with colons between.
std::string TokenContext(std::string_view name, int64_t expires) {
  return absl::StrCat("ecsm wrapping key:", expires, ":", Absl(name));
}

absl::StatusOr<RsaKey> OpenToken(const Sealer& sealer, std::string_view name,
                                 std::string_view token, absl::Time now) {
  const auto refusal = [](std::string_view cause) {
    return BadField("wrapped_key.token", std::string(cause) + "; get a new wrapping key");
  };
  absl::Status foreign =
      refusal("is not one that this store gave out for this name, under a master key that it has");
  if (token.size() > kMaxWrappedBytes) return foreign;
  const std::vector<std::string> parts = absl::StrSplit(Absl(token), absl::MaxSplits(':', 2));
  int64_t expires = 0;
  if (parts.size() != 3 || !absl::SimpleAtoi(parts[1], &expires)) return foreign;
  const absl::StatusOr<MasterKey> master_key = sealer.Find(parts[0]);
  if (!master_key.ok()) return foreign;
  std::optional<SecretString> der = master_key->Open(TokenContext(name, expires), parts[2]);
  if (!der) return foreign;
  if (absl::ToUnixSeconds(now) >= expires) return refusal("has expired");
  const uint8_t* next = BytesIn(*der);
  RsaKey key(
      d2i_PrivateKey(EVP_PKEY_RSA, nullptr, &next, static_cast<int64_t>(der->Reveal().size())));
  if (!key) return absl::InternalError("OpenSSL could not read the wrapping key");
  return key;
}

std::optional<SecretString> DecryptOaep(EVP_PKEY* key, ByteView in) {
  const Owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free> owner(EVP_PKEY_CTX_new(key, nullptr));
  EVP_PKEY_CTX* context = owner.get();
  SecretString out;
  size_t size = kRsaBytes;
  out.Reveal().resize(size);
  const bool done = context != nullptr && EVP_PKEY_decrypt_init(context) > 0 &&
                    EVP_PKEY_CTX_set_rsa_padding(context, RSA_PKCS1_OAEP_PADDING) > 0 &&
                    EVP_PKEY_CTX_set_rsa_oaep_md(context, EVP_sha256()) > 0 &&
                    EVP_PKEY_CTX_set_rsa_mgf1_md(context, EVP_sha256()) > 0 &&
                    EVP_PKEY_decrypt(context, BytesIn(out), &size, in.data(), in.size()) > 0;
  return done && size == kAesBytes ? std::optional(std::move(out)) : std::nullopt;
}

std::optional<SecretString> UnwrapAes(SecretString key, ByteView in) {
  const Owned<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> owner(EVP_CIPHER_CTX_new());
  EVP_CIPHER_CTX* cipher = owner.get();
  SecretString out;
  out.Reveal().resize(in.size() + kWrapBlockBytes);
  int size = 0;
  const bool done =
      cipher != nullptr &&
      EVP_DecryptInit_ex(cipher, EVP_aes_256_wrap_pad(), nullptr, BytesIn(key), nullptr) == 1 &&
      EVP_DecryptUpdate(cipher, BytesIn(out), &size, in.data(), static_cast<int>(in.size())) == 1 &&
      size > 0;
  if (!done) return std::nullopt;
  out.Reveal().resize(size);
  return out;
}

}  // namespace

absl::StatusOr<WrappingKey> MakeWrappingKey(const MasterKey& master_key, std::string_view name,
                                            absl::Time now) {
  absl::Status failed = absl::InternalError("OpenSSL could not make a wrapping key");
  const RsaKey key(EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", 8 * kRsaBytes));
  const Owned<BIO, BIO_free> pem(BIO_new(BIO_s_mem()));
  if (!key || !pem || PEM_write_bio_PUBKEY(pem.get(), key.get()) != 1) return failed;
  const int size = i2d_PrivateKey(key.get(), nullptr);
  if (size <= 0) return failed;
  SecretString der;
  der.Reveal().resize(size);
  if (uint8_t* next = BytesIn(der); i2d_PrivateKey(key.get(), &next) != size) return failed;

  const int64_t expires = absl::ToUnixSeconds(now + kTokenLife);
  ECSM_ASSIGN_OR_RETURN(const std::string sealed,
                        master_key.Seal(TokenContext(name, expires), der));
  char* text = nullptr;
  const size_t length = BIO_get_mem_data(pem.get(), &text);
  return WrappingKey{std::string(text, length),
                     absl::StrCat(master_key.id(), ":", expires, ":", sealed), expires};
}

absl::StatusOr<SecretString> Unwrap(const Sealer& sealer, std::string_view name, WrappedKey wrapped,
                                    absl::Time now) {
  constexpr std::string_view kField = "wrapped_key.ciphertext";
  const ByteView in = AsBytes(wrapped.ciphertext);
  if (in.size() > kMaxWrappedBytes) return BadField(kField, "is over the limit of 64 KiB");
  if (in.size() < kRsaBytes + 2 * kWrapBlockBytes || in.size() % kWrapBlockBytes != 0) {
    return BadField(kField, "must be 384 bytes from RSA-OAEP, and then a key wrapped by AES");
  }
  ECSM_ASSIGN_OR_RETURN(const RsaKey rsa, OpenToken(sealer, name, wrapped.token, now));
  std::optional<SecretString> key = DecryptOaep(rsa.get(), in.first(kRsaBytes));
  if (key) key = UnwrapAes(*std::move(key), in.subspan(kRsaBytes));
  ERR_clear_error();
  if (key) return *std::move(key);
  return BadField(kField,
                  "cannot be decrypted with this wrapping key; it takes RSA-OAEP with SHA-256 for "
                  "the hash and MGF1, and then AES-256 key wrap with padding");
}

}  // namespace ecsm::server
