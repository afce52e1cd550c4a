// The flags that say where the keys are. ecsmd and ecsm-admin share them.
#pragma once

#include "absl/status/statusor.h"
#include "keys/key_store.h"

namespace ecsm::server {

absl::StatusOr<StoreLocation> StoreLocationFromFlags();

}  // namespace ecsm::server
