// Hexadecimal and base64 (RFC 4648) for secrets. The usual codecs look each character up in a
// table, which shows in the processor's caches. These reveal only lengths, where white space and
// padding are, and whether the whole text was valid.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "support/text.h"

namespace ecsm::server {

// In lower case.
SecretString ToHex(std::string_view bytes);
// Either case, and nothing but pairs of digits.
std::optional<SecretString> FromHex(std::string_view text);
// Whether there are only hexadecimal digits, however many.
bool IsHex(std::string_view text);

enum class Base64 : uint8_t {
  kStandard,  // With + and /. Written with padding.
  kUrl,       // With - and _. Written without.
};

SecretString ToBase64(std::string_view bytes, Base64 alphabet);
// Passes over white space. The padding may be left out, but must otherwise be right.
std::optional<SecretString> FromBase64(std::string_view text, Base64 alphabet);

}  // namespace ecsm::server
