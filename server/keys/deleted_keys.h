// What was deleted waits in rows of its own, from which it can be brought back until it is purged.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "keys/key_transaction.h"

namespace ecsm::server {

// `key` is the one that now has the name, which the caller writes. Version 0 is as the API says.
absl::Status SetAside(KeyTransaction& transaction, StoredKey& key, uint32_t version,
                      absl::Duration retention);
absl::Status Undelete(KeyTransaction& transaction, StoredKey& key, uint32_t version);
absl::Status Purge(KeyTransaction& transaction, const StoredKey& key, uint32_t version);

// Purges one row if its time has come, and records that.
absl::Status PurgeIfDue(KeyTransaction& transaction, const std::string& row_name);

}  // namespace ecsm::server
