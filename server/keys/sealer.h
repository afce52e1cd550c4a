// Turns keys into rows and back. The whole key is encrypted as one message and bound to its name,
// so no part of it can be changed, dropped or moved to another row unnoticed.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "ecsm/engine.h"
#include "keys/master_key_file.h"
#include "keys/stored_key.h"
#include "store/tables.h"
#include "support/lock.h"

namespace ecsm::server {

// A key's row has its name. What was deleted adds '#' and the revision of the deletion.
std::string RowName(const StoredKey& key);
inline std::string KeyNameIn(const std::string& row) { return row.substr(0, row.find('#')); }

// DATA_LOSS that names the row's key and says how to get it back.
absl::Status Damage(const std::string& row_name, std::string_view what);

// Safe to share between threads. When asked for a master key that it lacks, it reads the file
// again, which is how a running server follows a rotation.
class Sealer {
 public:
  Sealer(Engine engine, std::filesystem::path master_key_file)
      : engine_(std::move(engine)), file_(std::move(master_key_file)) {}

  // Those in the file now, the newest last.
  absl::StatusOr<std::vector<std::string>> MasterKeyIds() const;
  // FAILED_PRECONDITION unless the file holds this master key now.
  absl::Status CheckMasterKey(const std::string& id) const;
  // Forgets every other master key, and tells whether there were any.
  bool KeepOnly(const std::vector<std::string>& ids) const;

  absl::StatusOr<MasterKey> Find(const std::string& id) const;

  absl::StatusOr<KeyRow> Seal(const StoredKey& key, const std::string& master_key_id) const;
  // DATA_LOSS if the row is not as Seal made it.
  absl::StatusOr<StoredKey> Open(const KeyRow& row) const;

 private:
  absl::StatusOr<MasterKey> FindInFile(const std::string& id) const;

  const Engine engine_;
  const std::filesystem::path file_;
  mutable absl::Mutex mu_;
  mutable std::vector<MasterKey> used_ ABSL_GUARDED_BY(mu_);
};

}  // namespace ecsm::server
