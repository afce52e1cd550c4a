#include "doors/http/message.h"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "support/text.h"

namespace ecsm::server {

std::optional<std::string_view> HttpRequest::Header(std::string_view name) const {
  for (const auto& [own_name, value] : headers) {
    if (absl::EqualsIgnoreCase(Absl(own_name), Absl(name))) return value;
  }
  return std::nullopt;
}

size_t HttpRequest::CountHeaders(std::string_view name) const {
  return std::ranges::count_if(headers, [name](const auto& header) {
    return absl::EqualsIgnoreCase(Absl(header.first), Absl(name));
  });
}

std::optional<std::string> HttpRequest::Parameter(std::string_view name) const {
  for (const absl::string_view part : absl::StrSplit(Absl(query), '&')) {
    const std::pair<absl::string_view, absl::string_view> pair =
        absl::StrSplit(part, absl::MaxSplits('=', 1));
    if (Std(pair.first) == name) return PercentDecoded(Std(pair.second));
  }
  return std::nullopt;
}

std::optional<std::string> PercentDecoded(std::string_view text) {
  std::string decoded;
  for (size_t mark = 0; (mark = text.find('%')) != std::string_view::npos;) {
    if (text.size() - mark < 3) return std::nullopt;
    const char* digits = &text[mark + 1];
    uint8_t byte = 0;
    if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) return std::nullopt;
    decoded.append(text.substr(0, mark)).push_back(static_cast<char>(byte));
    text.remove_prefix(mark + 3);
  }
  decoded.append(text);
  return decoded;
}

}  // namespace ecsm::server
