#include "keys/master_key.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "ecsm/bytes.h"
#include "support/files.h"
#include "support/openssl.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr int kKeyBytes = 32;
constexpr int kIdBytes = 8;
constexpr int kNonceBytes = 12;
constexpr int kTagBytes = 16;

uint8_t* Writable(std::string& text) { return reinterpret_cast<uint8_t*>(text.data()); }

enum Direction : uint8_t { kDecrypt, kEncrypt };

// Writes `tag` when it encrypts, and checks it when it decrypts.
bool Gcm(Direction direction, const SecretString& key, const uint8_t* nonce,
         std::string_view context, ByteView in, uint8_t* out, uint8_t* tag) {
  const Owned<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> owner(EVP_CIPHER_CTX_new());
  EVP_CIPHER_CTX* cipher = owner.get();
  int written = 0;
  return cipher != nullptr &&
         EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), nullptr, AsBytes(key.Reveal()).data(), nonce,
                           direction) == 1 &&
         EVP_CipherUpdate(cipher, nullptr, &written, AsBytes(context).data(),
                          static_cast<int>(context.size())) == 1 &&
         EVP_CipherUpdate(cipher, out, &written, in.data(), static_cast<int>(in.size())) == 1 &&
         (direction == kEncrypt ||
          EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_SET_TAG, kTagBytes, tag) == 1) &&
         EVP_CipherFinal_ex(cipher, out + written, &written) == 1 &&
         (direction == kDecrypt ||
          EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_GET_TAG, kTagBytes, tag) == 1);
}

// `text`, then a line with a new key.
absl::StatusOr<SecretString> WithNewKey(std::string_view text) {
  SecretString key;
  key.Reveal().resize(kKeyBytes);
  if (RAND_priv_bytes(Writable(key.Reveal()), kKeyBytes) != 1) {
    return absl::InternalError("OpenSSL has no randomness");
  }
  SecretString hex;
  hex.Reveal() = absl::BytesToHexString(key.Reveal());
  SecretString contents;
  contents.Reveal() = absl::StrCat(Absl(text), text.empty() || text.ends_with('\n') ? "" : "\n",
                                   hex.Reveal(), "\n");
  return contents;
}

}  // namespace

MasterKey::MasterKey(SecretString bytes) : bytes_(std::move(bytes)) {
  const ByteView label = AsBytes("ecsm master key id");
  std::array<uint8_t, EVP_MAX_MD_SIZE> mac{};
  HMAC(EVP_sha256(), bytes_.Reveal().data(), kKeyBytes, label.data(), label.size(), mac.data(),
       nullptr);
  id_ = absl::BytesToHexString(Absl(AsText({mac.data(), kIdBytes})));
}

std::optional<MasterKey> MasterKey::Parse(std::string_view text) {
  SecretString bytes;
  if (std::ranges::all_of(text, absl::ascii_isxdigit)) {
    bytes.Reveal().resize(kKeyBytes);
    SecretString digits;
    digits.Reveal() = text;
    if (text.size() != size_t{2} * kKeyBytes ||
        OPENSSL_hexstr2buf_ex(Writable(bytes.Reveal()), kKeyBytes, nullptr, digits.Reveal().c_str(),
                              '\0') != 1) {
      return std::nullopt;
    }
  } else if (!absl::Base64Unescape(Absl(text), &bytes.Reveal()) ||
             bytes.Reveal().size() != kKeyBytes) {
    return std::nullopt;
  }
  return MasterKey(std::move(bytes));
}

absl::StatusOr<std::string> MasterKey::Seal(std::string_view context,
                                            const SecretString& plaintext) const {
  const ByteView in = AsBytes(plaintext.Reveal());
  std::string sealed(kNonceBytes + in.size() + kTagBytes, '\0');
  uint8_t* nonce = Writable(sealed);
  uint8_t* out = nonce + kNonceBytes;
  if (RAND_bytes(nonce, kNonceBytes) != 1 ||
      !Gcm(kEncrypt, bytes_, nonce, context, in, out, out + in.size())) {
    return absl::InternalError("OpenSSL could not encrypt");
  }
  return sealed;
}

std::optional<SecretString> MasterKey::Open(std::string_view context,
                                            std::string_view sealed) const {
  if (sealed.size() < kNonceBytes + kTagBytes) return std::nullopt;
  const ByteView in = AsBytes(sealed).subspan(kNonceBytes, sealed.size() - kNonceBytes - kTagBytes);
  std::string tag(sealed.substr(sealed.size() - kTagBytes));
  SecretString plaintext;
  plaintext.Reveal().resize(in.size());
  if (!Gcm(kDecrypt, bytes_, AsBytes(sealed).data(), context, in, Writable(plaintext.Reveal()),
           Writable(tag))) {
    return std::nullopt;
  }
  return plaintext;
}

absl::StatusOr<std::vector<MasterKey>> ReadMasterKeyFile(const std::filesystem::path& file) {
  ECSM_ASSIGN_OR_RETURN(const SecretString contents, ReadTextFile(file));
  const auto invalid = [&file](const auto&... cause) {
    return absl::InvalidArgumentError(absl::StrCat(
        file.string(), cause..., "; a master key is 32 bytes, as from `openssl rand -hex 32`"));
  };
  std::vector<MasterKey> keys;
  int line_number = 0;
  for (const absl::string_view line : absl::StrSplit(contents.Reveal(), '\n')) {
    ++line_number;
    for (const absl::string_view part : absl::StrSplit(line, '\r')) {
      const std::string_view text = Trimmed(Std(part.substr(0, part.find('#'))));
      if (text.empty()) continue;
      std::optional<MasterKey> key = MasterKey::Parse(text);
      if (!key) return invalid(": line ", line_number, " is not a key or a # comment");
      keys.push_back(*std::move(key));
    }
  }
  if (keys.empty()) return invalid(" holds no key");
  return keys;
}

absl::Status CreateMasterKeyFile(const std::filesystem::path& file) {
  if (std::error_code ignored; std::filesystem::exists(file, ignored)) {
    return absl::AlreadyExistsError(absl::StrCat(file.string(), " already exists"));
  }
  ECSM_ASSIGN_OR_RETURN(const SecretString contents, WithNewKey(""));
  ECSM_ASSIGN_OR_RETURN(PendingFile pending, PendingFile::Start(file, contents.Reveal()));
  return pending.CommitAsNew();
}

absl::Status AddMasterKey(const std::filesystem::path& file) {
  ECSM_RETURN_IF_ERROR(ReadMasterKeyFile(file).status());
  ECSM_ASSIGN_OR_RETURN(const SecretString old, ReadTextFile(file));
  ECSM_ASSIGN_OR_RETURN(const SecretString contents, WithNewKey(old.Reveal()));
  ECSM_ASSIGN_OR_RETURN(PendingFile pending,
                        PendingFile::Start(std::filesystem::canonical(file), contents.Reveal()));
  return pending.CommitAsReplacement();
}

}  // namespace ecsm::server
