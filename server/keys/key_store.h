// The store and the master key together: keys go in and come out in the clear.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "keys/sealer.h"
#include "keys/stored_key.h"
#include "store/store.h"

namespace ecsm::server {

struct StoreLocation {
  std::filesystem::path data_dir;
  std::string database_url;               // Empty for the embedded store.
  std::filesystem::path master_key_file;  // Empty for one that is kept beside the embedded store.

  bool embedded() const { return database_url.empty(); }
  std::filesystem::path DatabaseFile() const { return data_dir / "keys.db"; }
  std::filesystem::path MasterKeyFile() const {
    return master_key_file.empty() ? data_dir / "master.key" : master_key_file;
  }
};

// Makes the store if there is none.
absl::StatusOr<std::unique_ptr<Store>> OpenStore(const StoreLocation& location);

struct KeyPage {
  std::vector<StoredKey> keys;
  std::vector<std::string> unreadable;  // The names of rows that could not be opened.
  std::string continue_after;           // Empty on the last page.
};

// Safe to share between threads. Every call blocks on the store.
class KeyStore {
 public:
  // Refuses a master key that is not the store's.
  static absl::StatusOr<std::unique_ptr<KeyStore>> Open(const Engine& engine,
                                                        const StoreLocation& location);

  Store& store() { return *store_; }
  const Sealer& sealer() const { return sealer_; }
  // Whether Open made the master key file.
  bool made_master_key() const { return made_master_key_; }

  absl::StatusOr<StoredKey> Get(std::string_view name);

  // Keys in any of the ranges, which may overlap, whose names follow `after`. A page ends early
  // when its keys have many versions.
  absl::StatusOr<KeyPage> List(std::vector<NameRange> ranges, std::string after, size_t limit);

  // Applies `change` to the latest state of the name, where there may be no key, and returns the
  // result once it is durable.
  absl::StatusOr<StoredKey> Update(std::string_view name,
                                   absl::FunctionRef<absl::Status(StoredKey&)> change);

 private:
  KeyStore(std::unique_ptr<Store> store, const Engine& engine, const StoreLocation& location)
      : store_(std::move(store)), sealer_(engine, location.MasterKeyFile()) {}

  absl::Status BindMasterKey(const StoreLocation& location);
  absl::StatusOr<StoredKey> Load(StoreReader& reader, std::string_view name) const;

  const std::unique_ptr<Store> store_;
  const Sealer sealer_;
  bool made_master_key_ = false;
};

}  // namespace ecsm::server
