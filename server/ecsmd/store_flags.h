// The flags that say where the keys are. ecsmd and ecsm-admin share them.
#pragma once

#include "absl/status/statusor.h"
#include "hsm/hsm.h"
#include "keys/store_location.h"

namespace ecsm::server {

absl::StatusOr<StoreLocation> StoreLocationFromFlags();
// Empty without --master_key_uri.
absl::StatusOr<Hsm> HsmFromFlags(const StoreLocation& location);
// False if the store is the default one only because no flag says otherwise.
bool FlagsNameAStore();

}  // namespace ecsm::server
