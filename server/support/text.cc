#include "support/text.h"

#include <openssl/crypto.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace ecsm::server {

std::string_view Trimmed(std::string_view text) {
  return Std(absl::StripAsciiWhitespace(absl::StripPrefix(Absl(text), "\xEF\xBB\xBF")));
}

absl::Status Prefixed(std::string_view prefix, const absl::Status& status) {
  return {status.code(), absl::StrCat(Absl(prefix), status.message())};
}

SecretString::~SecretString() { OPENSSL_cleanse(text_.data(), text_.capacity()); }

}  // namespace ecsm::server
