#include "key_formats/secret_json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "support/secret_text.h"

namespace ecsm::server {
namespace {

// Removes a string and its closing quote from `text`, which starts after the opening one.
std::optional<std::string_view> TakeString(std::string_view& text) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (ct::IsOneOf(text[at], "\\")) {
      ++at;
    } else if (ct::IsOneOf(text[at], "\"")) {
      return std::exchange(text, text.substr(at + 1)).substr(0, at);
    }
  }
  return std::nullopt;
}

// Removes the escape that `text` starts within, and those right after it, since one character can
// take two.
std::string_view TakeEscapes(std::string_view& text) {
  size_t end = 0;
  while (true) {
    end = std::min(end + (text[end] == 'u' ? 5 : 1), text.size());
    if (end + 1 >= text.size() || !ct::IsOneOf(text[end], "\\")) break;
    ++end;
  }
  return std::exchange(text, text.substr(end)).substr(0, end);
}

std::optional<SecretString> Unescaped(std::string_view text) {
  SecretString plain;
  plain.Reveal().reserve(text.size());
  while (true) {
    plain.Reveal() += ct::TakeField("\\", text);
    if (text.empty()) return plain;
    const auto meant =
        nlohmann::json::parse(absl::StrCat("\"\\", Absl(TakeEscapes(text)), "\""), nullptr,
                              /*allow_exceptions=*/false);
    if (!meant.is_string()) return std::nullopt;
    plain.Reveal() += meant.get_ref<const std::string&>();
  }
}

bool IsAmong(std::span<const std::string_view> names, std::string_view escaped_name) {
  const std::optional<SecretString> name = Unescaped(escaped_name);
  return name && std::ranges::find(names, name->Reveal()) != names.end();
}

}  // namespace

SecretJson::SecretJson(std::string_view json, std::span<const std::string_view> names) {
  rest_.reserve(json.size());
  std::string_view previous;  // The string before this one.
  while (const std::optional<std::string_view> between = ct::TakeUntil("\"", json)) {
    absl::StrAppend(&rest_, Absl(*between), "\"");
    const std::optional<std::string_view> string = TakeString(json);
    if (!string) return;
    if (Trimmed(*between) == ":" && IsAmong(names, previous)) {
      absl::StrAppend(&rest_, StandIn(taken_.size()), "\"");
      taken_.push_back(*string);
    } else {
      absl::StrAppend(&rest_, Absl(*string), "\"");
    }
    previous = *string;
  }
  rest_ += json;
}

std::string SecretJson::StandIn(size_t number) {
  return absl::StrCat(absl::Dec(number, absl::kZeroPad8));
}

std::optional<SecretString> SecretJson::Secret(std::string_view stand_in) const {
  size_t index = 0;
  if (!absl::SimpleAtoi(Absl(stand_in), &index) || index >= taken_.size()) return std::nullopt;
  return Unescaped(taken_[index]);
}

}  // namespace ecsm::server
