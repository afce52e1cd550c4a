// The client behind `ecsmd --health_check`, for images that have no other.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "support/address.h"

namespace ecsm::server {

// OK if a GET of `path` is answered with 200 within a few seconds.
absl::Status HttpProbe(const Address& address, const std::string& path);

}  // namespace ecsm::server
