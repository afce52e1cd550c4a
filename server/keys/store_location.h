// Where the keys and their master key are.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "store/store.h"

namespace ecsm::server {

struct StoreLocation {
  bool embedded() const { return database_url.empty(); }
  std::filesystem::path DatabaseFile() const { return data_dir / "keys.db"; }
  std::filesystem::path MasterKeyFile() const {
    return master_key_file.empty() ? data_dir / "master.key" : master_key_file;
  }
  // For messages. It never shows the URL.
  std::string Place() const { return embedded() ? DatabaseFile().string() : "PostgreSQL"; }

  std::filesystem::path data_dir;
  std::string database_url;               // Empty for the embedded store.
  std::filesystem::path master_key_file;  // Empty for one that is kept beside the embedded store.
  std::filesystem::path database_url_file = {};  // If set, it is read for each new connection.
};

absl::StatusOr<std::string> ReadDatabaseUrl(const std::filesystem::path& file);

// It looks at no table. Unless `use` is kCreate, a missing embedded store is NOT_FOUND.
absl::StatusOr<std::unique_ptr<Store>> OpenStore(const StoreLocation& location, FileUse use);
// The same, but it needs tables too: a mistyped location must not pass for an empty store.
absl::StatusOr<std::unique_ptr<Store>> OpenExistingStore(const StoreLocation& location,
                                                         FileUse use);

}  // namespace ecsm::server
