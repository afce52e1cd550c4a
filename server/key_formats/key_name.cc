#include "key_formats/key_name.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "support/text.h"

namespace ecsm::server {

bool IsKeyNamePrefix(std::string_view text) {
  if (text.size() > kMaxKeyNameBytes) return false;
  bool starts_part = true;
  for (const char c : text) {
    const bool is_mark = c == '.' || c == '_' || c == '-' || c == '/';
    if (!absl::ascii_isalnum(c) && (starts_part || !is_mark)) return false;
    starts_part = c == '/';
  }
  return true;
}

bool IsKeyName(std::string_view text) {
  return !text.empty() && !text.ends_with('/') && IsKeyNamePrefix(text);
}

absl::Status CheckKeyName(std::string_view field, std::string_view text) {
  if (IsKeyName(text)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(Absl(field),
                   " must be 1 to 128 letters, digits, '.', '_', '-' and '/', with a letter or "
                   "digit first and after each '/'"));
}

}  // namespace ecsm::server
