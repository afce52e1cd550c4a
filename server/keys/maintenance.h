// Work on a whole store. All of it is safe while servers are using that store.
#pragma once

#include <filesystem>
#include <vector>

#include "absl/status/statusor.h"
#include "keys/key_store.h"

namespace ecsm::server {

struct Survey {
  size_t keys = 0;                       // Not counting deleted ones.
  std::vector<absl::Status> unreadable;  // One for each row that could not be opened.
};

// Refuses a store that opening would make or migrate. A mistyped location must not pass for an
// empty store, and running servers would refuse a newer format.
absl::Status CheckStoreIsCurrent(const StoreLocation& location);

// Opens every row.
absl::StatusOr<Survey> CheckStore(KeyStore& key_store);

// Copies one consistent state, still sealed, into a new file, which is itself an embedded store.
// Returns the number of keys.
absl::StatusOr<size_t> Backup(Store& store, const std::filesystem::path& file);

// Copies a backup into a store that has never held a key, all or nothing. The master key file must
// hold the backup's master key.
absl::Status Restore(const Engine& engine, const std::filesystem::path& file,
                     const StoreLocation& location);

// Makes the file's last key the store's master key, and seals every row again under it. If it is
// cut short the store stays usable, and a second run finishes the work.
absl::StatusOr<Survey> RotateMasterKey(KeyStore& key_store);

}  // namespace ecsm::server
