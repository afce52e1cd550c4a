#include "support/secret_text.h"

#include <utility>

namespace ecsm::server::ct {

__attribute__((weak)) void MarkPublic(const void* /*data*/, size_t /*size*/) {}

bool IsOneOf(char c, std::string_view marks) {
  uint32_t found = 0;
  for (const char mark : marks) found |= Is(c, mark);
  return Declassify(found);
}

bool IsSpace(char c) { return Declassify(Within(c, '\t', '\r') | Is(c, ' ')); }

bool Equal(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  uint32_t same = ~0U;
  for (size_t i = 0; i < a.size(); ++i) same &= Is(a[i], b[i]);
  return Declassify(same);
}

std::optional<std::string_view> TakeUntil(std::string_view mark, std::string_view& text) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (!Declassify(Is(text[at], mark.front())) || !StartsWith(text.substr(at), mark)) continue;
    return std::exchange(text, text.substr(at + mark.size())).substr(0, at);
  }
  return std::nullopt;
}

std::string_view TakeField(std::string_view mark, std::string_view& text) {
  const std::optional<std::string_view> field = TakeUntil(mark, text);
  return field ? *field : std::exchange(text, {});
}

}  // namespace ecsm::server::ct
