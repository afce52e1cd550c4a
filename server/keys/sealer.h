// Turns keys into rows and back. The whole key is encrypted as one message and bound to its name,
// so no part of it can be changed, dropped or moved to another row unnoticed.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "ecsm/engine.h"
#include "keys/master_key.h"
#include "keys/stored_key.h"
#include "store/store.h"

namespace ecsm::server {

// Safe to share between threads. When asked for a master key that it lacks, it reads the file
// again, which is how a running server follows a rotation.
class Sealer {
 public:
  Sealer(Engine engine, std::filesystem::path master_key_file)
      : engine_(std::move(engine)), file_(std::move(master_key_file)) {}

  // The id of the file's last key.
  absl::StatusOr<std::string> NewestMasterKeyId() const;
  // FAILED_PRECONDITION if the file does not hold this master key.
  absl::Status CheckMasterKey(const std::string& id) const { return Find(id).status(); }

  // Forgets the master keys that have left the file, and tells whether there were any. If the file
  // cannot be read, all stay.
  absl::StatusOr<bool> ForgetRetired() const;

  absl::StatusOr<KeyRow> Seal(const StoredKey& key, const std::string& master_key_id) const;
  // DATA_LOSS if the row is not as Seal made it.
  absl::StatusOr<StoredKey> Open(const KeyRow& row) const;

 private:
  using SharedMasterKey = std::shared_ptr<const MasterKey>;

  absl::StatusOr<SharedMasterKey> Find(const std::string& id) const;

  const Engine engine_;
  const std::filesystem::path file_;
  mutable std::mutex mu_;
  mutable std::map<std::string, SharedMasterKey> by_id_;  // Guarded by mu_.
};

}  // namespace ecsm::server
