// A PKCS#11 URI (RFC 7512) that names a module, a token and a key in it.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace ecsm::server {

struct KeyUri {
  // An error shows no value, which could be a PIN.
  static absl::StatusOr<KeyUri> Parse(std::string_view text);

  // The part before the '?', for messages.
  std::string Name() const { return text.substr(0, text.find('?')); }

  std::string text;
  std::map<std::string, std::string> attributes;  // Those of the path, decoded.
  std::filesystem::path module;
  std::filesystem::path pin_file;  // Empty for a token that needs no login.
};

}  // namespace ecsm::server
