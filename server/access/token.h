// Bearer tokens. The server knows only their hashes.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace ecsm::server {

using Digest = std::array<uint8_t, 32>;

// "ecsm_" and 256 random bits. So many that a fast hash is enough, and a look-up by hash leaks
// nothing of use through its timing.
absl::StatusOr<std::string> NewToken();

Digest Sha256(std::string_view text);

// "sha256:" and 64 lower-case hexadecimal digits, as the policy file has it.
std::string HashToken(std::string_view token);

// A time of RFC 3339, or a date, which stands for its start in UTC.
std::optional<absl::Time> ParseExpiry(std::string_view text);
// In whole seconds and UTC.
std::string FormatExpiry(absl::Time time);

// The token in the value of an `authorization` header. Nothing, if its scheme is not Bearer.
std::optional<std::string_view> BearerToken(std::string_view header);

}  // namespace ecsm::server
