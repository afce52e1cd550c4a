#include "access/token.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

#include <array>
#include <new>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "ecsm/bytes.h"
#include "support/codecs.h"
#include "support/openssl.h"
#include "support/text.h"

namespace ecsm::server {

absl::StatusOr<std::string> NewToken() {
  std::array<uint8_t, 32> bits{};
  if (RAND_priv_bytes(bits.data(), bits.size()) != 1) {
    return absl::InternalError("OpenSSL has no randomness");
  }
  return "ecsm_" + ToBase64(AsText(bits), Base64::kUrl).Reveal();
}

Digest Sha256(std::string_view text) {
  // This runs for every call. A new context would write to a count that all threads share.
  static const EVP_MD* const sha256 = EVP_MD_fetch(nullptr, "SHA2-256", nullptr);
  thread_local const Owned<EVP_MD_CTX, EVP_MD_CTX_free> context(EVP_MD_CTX_new());
  Digest digest{};
  if (!context || EVP_DigestInit_ex2(context.get(), sha256, nullptr) != 1 ||
      EVP_DigestUpdate(context.get(), text.data(), text.size()) != 1 ||
      EVP_DigestFinal_ex(context.get(), digest.data(), nullptr) != 1) {
    throw std::bad_alloc();
  }
  return digest;
}

std::string HashToken(std::string_view token) {
  return "sha256:" + absl::BytesToHexString(Absl(AsText(Sha256(token))));
}

std::optional<absl::Time> ParseExpiry(std::string_view text) {
  for (const char* format : {"%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d %H:%M:%E*S%Ez", "%Y-%m-%d"}) {
    absl::Time time;
    // The range leaves out a date that starts with its day, and Abseil's words for infinity.
    if (absl::ParseTime(format, Absl(text), &time, nullptr) && time >= absl::UnixEpoch() &&
        time < absl::FromCivil(absl::CivilYear(10'000), absl::UTCTimeZone())) {
      return time;
    }
  }
  return std::nullopt;
}

std::string FormatExpiry(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", time, absl::UTCTimeZone());
}

std::optional<std::string_view> BearerToken(std::string_view header) {
  constexpr std::string_view kScheme = "Bearer ";
  header = Trimmed(header);
  if (!absl::StartsWithIgnoreCase(Absl(header), Absl(kScheme))) return std::nullopt;
  return Trimmed(header.substr(kScheme.size()));
}

}  // namespace ecsm::server
