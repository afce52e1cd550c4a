// What format 2 knows about keys that format 1 did not.
#pragma once

#include <set>

#include "absl/status/statusor.h"
#include "keys/key_transaction.h"
#include "keys/twin_scalars.h"

namespace ecsm::server {

// For tables of format 2 whose rows of keys are those of format 1, and whose others are empty. It
// opens every row, but writes only those whose nonces have to change.
absl::Status AdoptFormat1Keys(KeyTransaction& transaction);

// The scalars whose nonces that would change in a store of format 1. It opens every row.
absl::StatusOr<std::set<ScalarDigest>> TwinsInFormat1(StoreReader& reader, const Sealer& sealer);

}  // namespace ecsm::server
