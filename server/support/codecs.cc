#include "support/codecs.h"

#include <array>
#include <span>

#include "support/secret_text.h"

namespace ecsm::server {
namespace {

// The characters `first` to `last` stand for `value` and the numbers after it.
struct DigitRange {
  uint8_t first, last, value;
};
using Digits = std::span<const DigitRange>;

// The upper case is only read.
constexpr auto kHexDigits =
    std::to_array<DigitRange>({{'0', '9', 0}, {'a', 'f', 10}, {'A', 'F', 10}});
constexpr auto kStandardDigits = std::to_array<DigitRange>(
    {{'A', 'Z', 0}, {'a', 'z', 26}, {'0', '9', 52}, {'+', '+', 62}, {'/', '/', 63}});
constexpr auto kUrlDigits = std::to_array<DigitRange>(
    {{'A', 'Z', 0}, {'a', 'z', 26}, {'0', '9', 52}, {'-', '-', 62}, {'_', '_', 63}});

Digits DigitsOf(Base64 alphabet) { return alphabet == Base64::kUrl ? kUrlDigits : kStandardDigits; }

char DigitOf(Digits digits, uint8_t value) {
  uint32_t c = 0;
  for (const DigitRange& range : digits) {
    c |= ct::Within(value, range.value, range.value + range.last - range.first) &
         (value - range.value + range.first);
  }
  return static_cast<char>(c);
}

// Clears the mask `valid` if `c` is no digit.
uint32_t ValueOf(Digits digits, uint8_t c, uint32_t& valid) {
  uint32_t value = 0;
  uint32_t found = 0;
  for (const DigitRange& range : digits) {
    const uint32_t within = ct::Within(c, range.first, range.last);
    value |= within & (c - range.first + range.value);
    found |= within;
  }
  valid &= found;
  return value & 63;
}

// Each digit holds `width` bits. The last is filled up with zeros.
SecretString EncodeDigits(Digits digits, int width, std::string_view bytes) {
  SecretString text;
  text.Reveal().reserve(bytes.size() * 8 / width + 4);
  const auto put = [&](uint32_t value) {
    text.Reveal().push_back(DigitOf(digits, value & ((1U << width) - 1)));
  };
  uint32_t bits = 0;
  int count = 0;
  for (const uint8_t byte : bytes) {
    bits = bits << 8 | byte;
    for (count += 8; count >= width; count -= width) put(bits >> (count - width));
  }
  if (count > 0) put(bits << (width - count));
  return text;
}

// Bits that do not fill a byte are dropped.
std::optional<SecretString> DecodeDigits(Digits digits, int width, std::string_view text) {
  SecretString bytes;
  bytes.Reveal().reserve(text.size() * width / 8);
  uint32_t valid = ~0U;
  uint32_t bits = 0;
  int count = 0;
  for (const char c : text) {
    bits = bits << width | ValueOf(digits, c, valid);
    count += width;
    if (count < 8) continue;
    count -= 8;
    bytes.Reveal().push_back(static_cast<char>(bits >> count));
  }
  // Public: every well-formed secret gives the same answer.
  if (!ct::Declassify(valid)) return std::nullopt;
  return bytes;
}

}  // namespace

SecretString ToHex(std::string_view bytes) {
  return EncodeDigits(Digits(kHexDigits).first(2), 4, bytes);
}

std::optional<SecretString> FromHex(std::string_view text) {
  if (text.size() % 2 != 0) return std::nullopt;
  return DecodeDigits(kHexDigits, 4, text);
}

bool IsHex(std::string_view text) { return DecodeDigits(kHexDigits, 4, text).has_value(); }

SecretString ToBase64(std::string_view bytes, Base64 alphabet) {
  SecretString text = EncodeDigits(DigitsOf(alphabet), 6, bytes);
  if (alphabet == Base64::kStandard) text.Reveal().append(-text.Reveal().size() % 4, '=');
  return text;
}

std::optional<SecretString> FromBase64(std::string_view text, Base64 alphabet) {
  SecretString packed;
  std::string& digits = packed.Reveal();
  digits.reserve(text.size());
  for (const char c : text) {
    if (!ct::IsSpace(c)) digits.push_back(c);
  }
  size_t padding = 0;
  for (; !digits.empty() && ct::IsOneOf(digits.back(), "="); ++padding) digits.pop_back();
  if (digits.size() % 4 == 1 || (padding != 0 && padding != -digits.size() % 4)) {
    return std::nullopt;
  }
  return DecodeDigits(DigitsOf(alphabet), 6, digits);
}

}  // namespace ecsm::server
