#include "keys/master_key.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <array>

#include "absl/strings/str_cat.h"
#include "support/codecs.h"
#include "support/files.h"
#include "support/lock.h"
#include "support/openssl.h"
#include "support/secret_text.h"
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
bool Gcm(Direction direction, const SecretBytes& key, const uint8_t* nonce,
         std::string_view context, ByteView in, uint8_t* out, uint8_t* tag) {
  // Fetched once: the look-up takes longer than opening a key.
  static const EVP_CIPHER* const aes_gcm = EVP_CIPHER_fetch(nullptr, "AES-256-GCM", nullptr);
  const Owned<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> owner(EVP_CIPHER_CTX_new());
  EVP_CIPHER_CTX* cipher = owner.get();
  int written = 0;
  return cipher != nullptr &&
         EVP_CipherInit_ex(cipher, aes_gcm, nullptr, key.Reveal().data(), nonce, direction) == 1 &&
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
  const SecretString hex = ToHex(key.Reveal());
  SecretString contents;
  contents.Reveal() = absl::StrCat(Absl(text), text.empty() || text.ends_with('\n') ? "" : "\n",
                                   hex.Reveal(), "\n");
  return contents;
}

// The keys of the file that was read last. Its text is known by its digest, so no copy is kept.
struct LastMasterKeyFile {
  absl::Mutex mu;
  std::array<uint8_t, SHA256_DIGEST_LENGTH> digest ABSL_GUARDED_BY(mu) = {};
  absl::StatusOr<std::vector<MasterKey>> keys ABSL_GUARDED_BY(mu);
};

}  // namespace

MasterKey::MasterKey(ByteView bytes) {
  const ByteView label = AsBytes("ecsm master key id");
  std::array<uint8_t, EVP_MAX_MD_SIZE> mac{};
  HMAC(EVP_sha256(), bytes.data(), kKeyBytes, label.data(), label.size(), mac.data(), nullptr);
  shared_ = std::make_shared<const Shared>(
      Shared{MakeLocked<SecretBytes>(bytes), ToHex(AsText({mac.data(), kIdBytes})).Reveal()});
}

std::optional<MasterKey> MasterKey::Parse(std::string_view text) {
  // Hexadecimal of the wrong length is not taken for base64.
  const std::optional<SecretString> bytes =
      IsHex(text) ? FromHex(text) : FromBase64(text, Base64::kStandard);
  if (!bytes || bytes->Reveal().size() != kKeyBytes) return std::nullopt;
  return MasterKey(AsBytes(bytes->Reveal()));
}

absl::StatusOr<std::string> MasterKey::Seal(std::string_view context,
                                            const SecretString& plaintext) const {
  const ByteView in = AsBytes(plaintext.Reveal());
  std::string sealed(kNonceBytes + in.size() + kTagBytes, '\0');
  uint8_t* nonce = Writable(sealed);
  uint8_t* out = nonce + kNonceBytes;
  if (RAND_bytes(nonce, kNonceBytes) != 1 ||
      !Gcm(kEncrypt, *shared_->bytes, nonce, context, in, out, out + in.size())) {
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
  if (!Gcm(kDecrypt, *shared_->bytes, AsBytes(sealed).data(), context, in,
           Writable(plaintext.Reveal()), Writable(tag))) {
    return std::nullopt;
  }
  return plaintext;
}

absl::StatusOr<std::vector<MasterKey>> ParseMasterKeys(std::string_view text) {
  const auto invalid = [](const auto&... cause) {
    return absl::InvalidArgumentError(
        absl::StrCat(cause..., "; a master key is 32 bytes, as from `openssl rand -hex 32`"));
  };
  std::vector<MasterKey> keys;
  for (int line_number = 1; !text.empty(); ++line_number) {
    for (std::string_view line = ct::TakeField("\n", text); !line.empty();) {
      std::string_view part = ct::TakeField("\r", line);
      const std::string_view digits = Trimmed(ct::TakeField("#", part));
      if (digits.empty()) continue;
      std::optional<MasterKey> key = MasterKey::Parse(digits);
      if (!key) return invalid(": line ", line_number, " is not a key or a # comment");
      keys.push_back(*std::move(key));
    }
  }
  if (keys.empty()) return invalid(" holds no key");
  return keys;
}

absl::StatusOr<std::vector<MasterKey>> ReadMasterKeyFile(const std::filesystem::path& file) {
  ECSM_ASSIGN_OR_RETURN(const SecretString contents, ReadTextFile(file));
  std::array<uint8_t, SHA256_DIGEST_LENGTH> digest{};
  SHA256(AsBytes(contents.Reveal()).data(), contents.Reveal().size(), digest.data());

  static LastMasterKeyFile& last = *new LastMasterKeyFile;
  const Lock lock(last.mu);
  if (!ct::Equal(AsText(digest), AsText(last.digest))) {
    last.digest = digest;
    last.keys = ParseMasterKeys(contents.Reveal());
  }
  if (!last.keys.ok()) return Prefixed(file.string(), last.keys.status());
  return last.keys;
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
