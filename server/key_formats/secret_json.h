// A JSON parser branches on every character, and looks each up in tables. So the strings that hold
// secrets are taken out of a text before a parser sees it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/text.h"

namespace ecsm::server {

// Reveals where a secret has quotes and backslashes, and what is escaped. Hexadecimal and base64
// need no escapes. Only the escapes of what is taken out are checked, and only by Secret.
class SecretJson {
 public:
  // Takes out the string values of the members with one of these names, at any depth.
  SecretJson(std::string_view json, std::span<const std::string_view> names);

  // The same JSON, with a stand-in for each of those strings.
  const std::string& rest() const { return rest_; }

  // Eight digits, which are also valid base64.
  static std::string StandIn(size_t number);

  // The string that was taken out, given its stand-in. Nothing if it has a bad escape.
  std::optional<SecretString> Secret(std::string_view stand_in) const;

 private:
  std::string rest_;
  std::vector<std::string_view> taken_;  // In the text, escapes and all.
};

}  // namespace ecsm::server
