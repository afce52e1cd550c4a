#include "access/token.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

#include <array>
#include <new>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "ecsm/bytes.h"
#include "support/codecs.h"
#include "support/text.h"

namespace ecsm::server {

absl::StatusOr<std::string> NewToken() {
  std::array<uint8_t, 32> bits{};
  if (RAND_priv_bytes(bits.data(), bits.size()) != 1) {
    return absl::InternalError("OpenSSL has no randomness");
  }
  return "ecsm_" + ToBase64(AsText(bits), Base64::kUrl).Reveal();
}

std::string HashToken(std::string_view token) {
  // Fetched once, since this runs for every call.
  static const EVP_MD* const sha256 = EVP_MD_fetch(nullptr, "SHA2-256", nullptr);
  std::array<uint8_t, 32> digest{};
  if (EVP_Digest(token.data(), token.size(), digest.data(), nullptr, sha256, nullptr) != 1) {
    throw std::bad_alloc();
  }
  return "sha256:" + absl::BytesToHexString(Absl(AsText(digest)));
}

std::optional<std::string_view> BearerToken(std::string_view header) {
  constexpr std::string_view kScheme = "Bearer ";
  header = Trimmed(header);
  if (!absl::StartsWithIgnoreCase(Absl(header), Absl(kScheme))) return std::nullopt;
  return Trimmed(header.substr(kScheme.size()));
}

}  // namespace ecsm::server
