// The flags that say where the keys are. ecsmd and ecsm-admin share them.
#pragma once

#include "absl/status/statusor.h"
#include "keys/vault.h"

namespace ecsm::server {

absl::StatusOr<VaultLocation> VaultLocationFromFlags();

}  // namespace ecsm::server
