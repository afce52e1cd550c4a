// Abseil's table-driven codecs are the oracle.
#include "support/codecs.h"

#include <gtest/gtest.h>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"

namespace ecsm::server {
namespace {

std::string Shown(const std::optional<SecretString>& bytes) {
  return bytes ? bytes->Reveal() : "refused";
}

TEST(Codecs, AgreeWithAnotherLibraryOnEveryByteAndLength) {
  std::string bytes;
  for (int size = 0; size <= 3 * 256; ++size) {
    const std::string hex = absl::BytesToHexString(bytes);
    const std::string standard = absl::Base64Escape(bytes);
    const std::string url = absl::WebSafeBase64Escape(bytes);
    ASSERT_EQ(ToHex(bytes).Reveal(), hex);
    ASSERT_EQ(ToBase64(bytes, Base64::kStandard).Reveal(), standard);
    ASSERT_EQ(ToBase64(bytes, Base64::kUrl).Reveal(), url);
    ASSERT_EQ(Shown(FromHex(hex)), bytes);
    ASSERT_EQ(Shown(FromHex(absl::AsciiStrToUpper(hex))), bytes);
    ASSERT_EQ(Shown(FromBase64(standard, Base64::kStandard)), bytes);
    ASSERT_EQ(Shown(FromBase64(url, Base64::kUrl)), bytes);
    bytes.push_back(static_cast<char>(size));
  }
}

TEST(Codecs, TakeOnlyTheDigitsOfTheirAlphabet) {
  for (int code = 0; code < 256; ++code) {
    const char c = static_cast<char>(code);
    const std::string text = {'A', c, 'A', 'A'};
    const bool shared = absl::ascii_isalnum(c) || absl::ascii_isspace(c);
    EXPECT_EQ(FromHex(text).has_value(), absl::ascii_isxdigit(c)) << code;
    EXPECT_EQ(IsHex(text.substr(1)), absl::ascii_isxdigit(c)) << code;
    EXPECT_EQ(FromBase64(text, Base64::kStandard).has_value(), shared || c == '+' || c == '/');
    EXPECT_EQ(FromBase64(text, Base64::kUrl).has_value(), shared || c == '-' || c == '_');
  }
  EXPECT_FALSE(FromHex("abc"));
}

TEST(Codecs, PaddingIsRightOrAbsent) {
  for (const char* text : {"Zg", "Zg==", " Z\r\ng= =\n"}) {
    EXPECT_EQ(Shown(FromBase64(text, Base64::kStandard)), "f") << text;
  }
  for (const char* text : {"Z", "Z===", "Zg=", "Zg===", "Zm8==", "Zm9v=", "=", "Zg==Zg=="}) {
    EXPECT_FALSE(FromBase64(text, Base64::kStandard)) << text;
  }
}

}  // namespace
}  // namespace ecsm::server
