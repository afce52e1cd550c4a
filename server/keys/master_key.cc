#include "keys/master_key.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <array>

#include "support/codecs.h"
#include "support/openssl.h"

namespace ecsm::server {
namespace {

constexpr int kKeyBytes = 32;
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

}  // namespace

MasterKey::MasterKey(ByteView bytes) {
  const ByteView label = AsBytes("ecsm master key id");
  std::array<uint8_t, EVP_MAX_MD_SIZE> mac{};
  HMAC(EVP_sha256(), bytes.data(), kKeyBytes, label.data(), label.size(), mac.data(), nullptr);
  shared_ = std::make_shared<const Shared>(
      Shared{MakeLocked<SecretBytes>(bytes), ToHex(AsText({mac.data(), kIdBytes})).Reveal()});
}

absl::StatusOr<MasterKey> MasterKey::Generate() {
  SecretString bytes;
  bytes.Reveal().resize(kKeyBytes);
  if (RAND_priv_bytes(Writable(bytes.Reveal()), kKeyBytes) != 1) {
    return absl::InternalError("OpenSSL has no randomness");
  }
  return MasterKey(AsBytes(bytes.Reveal()));
}

std::optional<MasterKey> MasterKey::FromBytes(std::string_view bytes) {
  if (bytes.size() != kKeyBytes) return std::nullopt;
  return MasterKey(AsBytes(bytes));
}

std::optional<MasterKey> MasterKey::Parse(std::string_view text) {
  // Hexadecimal of the wrong length is not taken for base64.
  const std::optional<SecretString> bytes =
      IsHex(text) ? FromHex(text) : FromBase64(text, Base64::kStandard);
  return bytes ? FromBytes(bytes->Reveal()) : std::nullopt;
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

}  // namespace ecsm::server
