// What format 2 knows about keys that format 1 did not.
#pragma once

#include "absl/status/status.h"
#include "keys/key_transaction.h"

namespace ecsm::server {

// For tables of format 2 whose rows of keys are those of format 1, and whose others are empty. It
// opens every row, but writes only those whose nonces have to change.
absl::Status AdoptFormat1Keys(KeyTransaction& transaction);

}  // namespace ecsm::server
