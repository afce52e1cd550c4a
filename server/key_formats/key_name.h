// The names of stored keys. A valid one is safe as it stands in a message, a log and a URL's path.
#pragma once

#include <cstddef>
#include <string_view>

#include "absl/status/status.h"

namespace ecsm::server {

inline constexpr size_t kMaxKeyNameBytes = 128;

bool IsKeyName(std::string_view text);
// Whether some name could start with `text`.
bool IsKeyNamePrefix(std::string_view text);

// INVALID_ARGUMENT that names `field` and states the rule.
absl::Status CheckKeyName(std::string_view field, std::string_view text);

}  // namespace ecsm::server
