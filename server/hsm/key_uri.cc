#include "hsm/key_uri.h"

#include <algorithm>
#include <initializer_list>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "support/codecs.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

using UriAttributes = std::map<std::string, std::string>;

std::optional<std::string> PercentDecoded(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      decoded += text[i];
      continue;
    }
    const std::optional<SecretString> byte = FromHex(text.substr(i + 1, 2));
    if (!byte || byte->Reveal().empty()) return std::nullopt;
    decoded += byte->Reveal();
    i += 2;
  }
  return decoded;
}

// To pass over an attribute would be to match more than the URI's author meant.
absl::StatusOr<UriAttributes> ParseAttributes(absl::string_view text, char separator,
                                              const char* place,
                                              std::initializer_list<absl::string_view> known) {
  UriAttributes attributes;
  for (const absl::string_view attribute : absl::StrSplit(text, separator, absl::SkipEmpty())) {
    const size_t equals = attribute.find('=');
    const std::string name = absl::AsciiStrToLower(attribute.substr(0, equals));
    if (equals == absl::string_view::npos || std::ranges::count(known, Absl(name)) == 0) {
      return absl::InvalidArgumentError(absl::StrCat(place, " the '?' it takes only ",
                                                     absl::StrJoin(known, "=, "), "=, with '",
                                                     std::string(1, separator), "' between them"));
    }
    std::optional<std::string> decoded = PercentDecoded(Std(attribute.substr(equals + 1)));
    if (!decoded) {
      return absl::InvalidArgumentError(name + " has a % without two hexadecimal digits");
    }
    if (!attributes.emplace(name, *std::move(decoded)).second) {
      return absl::InvalidArgumentError(name + " is given twice");
    }
  }
  return attributes;
}

}  // namespace

absl::StatusOr<KeyUri> KeyUri::Parse(std::string_view text) {
  constexpr std::string_view kScheme = "pkcs11:";
  const std::string lower = absl::AsciiStrToLower(Absl(text));
  if (absl::StrContains(lower, "pin-value")) {
    return absl::InvalidArgumentError(
        "other users can read a command line, so put the PIN in a file, and give pin-source=FILE "
        "in place of pin-value");
  }
  if (!lower.starts_with(kScheme)) {
    return absl::InvalidArgumentError(
        "a URI looks like pkcs11:token=LABEL;object=LABEL?module-path=FILE&pin-source=FILE, with "
        "%20 for a space");
  }
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(Absl(text.substr(kScheme.size())), absl::MaxSplits('?', 1));
  KeyUri uri;
  uri.text = text;
  ECSM_ASSIGN_OR_RETURN(uri.attributes, ParseAttributes(parts.first, ';', "before",
                                                        {"token", "manufacturer", "model", "serial",
                                                         "slot-id", "object", "id", "type"}));
  ECSM_ASSIGN_OR_RETURN(UriAttributes query,
                        ParseAttributes(parts.second, '&', "after", {"module-path", "pin-source"}));
  if (!uri.attributes.contains("object") && !uri.attributes.contains("id")) {
    return absl::InvalidArgumentError("it must name the key, with object=LABEL or id=ID");
  }
  if (const auto type = uri.attributes.find("type"); type != uri.attributes.end()) {
    absl::AsciiStrToLower(&type->second);
    if (type->second != "secret-key" && type->second != "private") {
      return absl::InvalidArgumentError("type must be secret-key or private");
    }
  }
  // Any other path would let the working folder or the loader's search choose the code that runs.
  uri.module = query["module-path"];
  if (!uri.module.is_absolute()) {
    return absl::InvalidArgumentError("it needs module-path=FILE, with a path that starts with /");
  }
  uri.pin_file = Std(absl::StripPrefix(query["pin-source"], "file:"));
  return uri;
}

}  // namespace ecsm::server
