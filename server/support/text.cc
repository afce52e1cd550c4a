#include "support/text.h"

#include <openssl/crypto.h>

#include "absl/strings/str_cat.h"
#include "support/secret_text.h"

namespace ecsm::server {

std::string_view Trimmed(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (ct::StartsWith(text, kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  while (!text.empty() && ct::IsSpace(text.front())) text.remove_prefix(1);
  while (!text.empty() && ct::IsSpace(text.back())) text.remove_suffix(1);
  return text;
}

absl::Status Prefixed(std::string_view prefix, const absl::Status& status) {
  return {status.code(), absl::StrCat(Absl(prefix), status.message())};
}

SecretString::~SecretString() { OPENSSL_cleanse(text_.data(), text_.capacity()); }

bool operator==(const SecretString& a, const SecretString& b) {
  return ct::Equal(a.text_, b.text_);
}

}  // namespace ecsm::server
