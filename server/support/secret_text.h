// Looks for the punctuation in a text that holds a secret, such as a key file. No branch or address
// depends on a character of the secret. The answers are public: they say where the punctuation is,
// which is safe as long as the secret's alphabet has none of it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace ecsm::server::ct {

// Does nothing. It is a weak symbol, so that a constant-time checker can replace it at link time.
void MarkPublic(const void* data, size_t size);

// Makes a condition public. Every call says why that is safe.
inline bool Declassify(uint32_t mask) {
  MarkPublic(&mask, sizeof mask);
  return mask != 0;
}

// All ones if low <= c <= high, else zero.
inline uint32_t Within(uint8_t c, uint8_t low, uint8_t high) {
  uint32_t mask = -(((low - 1U - c) & (c - 1U - high)) >> 31);
  asm("" : "+r"(mask));  // Or the optimizer makes a branch of it.
  return mask;
}
inline uint32_t Is(uint8_t c, uint8_t wanted) { return Within(c, wanted, wanted); }

bool IsOneOf(char c, std::string_view marks);
// ASCII white space.
bool IsSpace(char c);

// Reveals the lengths and whether all is equal, but not where a difference is.
bool Equal(std::string_view a, std::string_view b);
inline bool StartsWith(std::string_view text, std::string_view mark) {
  return Equal(text.substr(0, mark.size()), mark);
}

// Removes everything up to and including `mark` from `text`, and returns what was before the mark.
// The first character of `mark` must be punctuation.
std::optional<std::string_view> TakeUntil(std::string_view mark, std::string_view& text);
inline bool Contains(std::string_view text, std::string_view mark) {
  return TakeUntil(mark, text).has_value();
}

// The same, but takes all that is left if there is no mark.
std::string_view TakeField(std::string_view mark, std::string_view& text);

}  // namespace ecsm::server::ct
