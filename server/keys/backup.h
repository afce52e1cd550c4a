// Backups, which are embedded stores with every key still sealed, and the ways back from one. None
// of it changes the backup, which may be of any format.
#pragma once

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "keys/maintenance.h"

namespace ecsm::server {

struct BackupReport {
  Survey survey;          // Of the copy.
  absl::Status unopened;  // Why its rows could not be opened, such as a missing master key.
};
// Copies one consistent state into a new file, faults and all.
absl::StatusOr<BackupReport> Backup(Store& store, const Sealer& sealer,
                                    const std::filesystem::path& file);

// Copies a backup into a store that holds no key, all or nothing, and gives the backup's survey.
// Its rows then count as the right ones. `is_final` promises that its store changed no more after
// it.
absl::StatusOr<Survey> Restore(const Engine& engine, const std::filesystem::path& file,
                               const StoreLocation& location, bool is_final);

// Brings one key back into a store that is in use, and waits for its servers. It takes the place of
// a key that is deleted or damaged. To one that is sound it only adds the versions that it lacks.
// If the name was free in the backup, the key is the one that had been deleted last.
absl::Status RestoreKey(KeyStore& keys, const std::filesystem::path& file, const std::string& name,
                        bool is_final);

}  // namespace ecsm::server
