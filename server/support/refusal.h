// Refusals with their parts attached, so that each door can word them in its own terms.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace ecsm::server {

// INVALID_ARGUMENT. `field` is spelled as in the gRPC API, and `cause` reads on from it.
absl::Status BadField(std::string_view field, std::string_view cause);

struct FieldFault {
  std::string field;
  std::string cause;
};
// What BadField was given. Nothing for any other status.
std::optional<FieldFault> FieldFaultOf(const absl::Status& status);

// The same status, with the time after which the same request may succeed.
absl::Status WithRetryAfter(absl::Status status, std::chrono::milliseconds wait);
std::optional<std::chrono::milliseconds> RetryAfter(const absl::Status& status);

}  // namespace ecsm::server
