// The store and the master key together: keys go in and come out in the clear.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "keys/key_transaction.h"
#include "keys/store_location.h"
#include "support/lock.h"

namespace ecsm::server {

struct KeyPage {
  std::vector<StoredKey> keys;
  std::vector<std::string> unreadable;  // The names of rows that could not be opened.
  std::string continue_after;           // Empty on the last page.
  std::vector<int64_t> last_uses = {};  // Of each key, if someone has looked them up.
};

struct KeyQuery {
  enum class Which : uint8_t { kLive, kDeleted };

  Which which = Which::kLive;
  std::vector<NameRange> ranges;  // Keys in any of them. They may overlap.
  Labels labels = {};             // Of live keys, only those with all of these.
  std::string after = {};         // Rows that follow this name.
  size_t limit = 0;
};

struct HistoryPage {
  std::vector<HistoryEntry> entries;
  std::string continue_after;  // The last entry's number. Empty on the last page.
};

struct KeyOperation {
  std::string_view name;
  bool has_version = true;
};

// A change to what is under one name.
struct KeyChange {
  enum class Sort : uint8_t {
    kOrdinary,
    kCreates,
    kDisables,  // Allowed even on a row that was put back, or without the master key's file.
    kRemoves,   // Repeating it waits again for the wiping of what it destroyed.
  };

  std::string name;
  Sort sort = Sort::kOrdinary;
  std::vector<KeyOperation> operations;  // Each gets an entry in the history,
  HistoryEntry origin;                   // with the identity, peer and request of this one.
  // Gets the latest state of the name, where there may be no key, and returns the version that the
  // change is about.
  std::function<absl::StatusOr<uint32_t>(KeyTransaction&, StoredKey&)> edit;
};

struct Committed {
  SharedKey key;  // As the name now stands; it may have no versions.
  uint32_t version = 0;
  bool repeated = false;  // It was made before, under the same request id.
  bool needs_confirming = true;
  absl::Status wiping = {};  // Why copies of a destroyed key remain for now.
};

// Safe to share between threads. Every call blocks on the store.
class KeyStore {
 public:
  using Opened = absl::StatusOr<std::unique_ptr<KeyStore>>;

  // Both refuse a master key that is not the store's.
  // Makes or migrates the store. Servers of format 1 are taken to cache for `older_servers_grace`.
  static Opened Open(const Engine& engine, const StoreLocation& location,
                     absl::Duration older_servers_grace);
  // Refuses a store that Open would make or migrate.
  static Opened OpenCurrent(const Engine& engine, const StoreLocation& location);

  Store& store() { return *store_; }
  Leases& leases() { return *leases_; }
  const Sealer& sealer() const { return sealer_; }
  // What Open did.
  bool made_master_key() const { return made_master_key_; }
  bool migrated() const { return migrated_; }
  // How often this process found that the store had gone back.
  uint64_t setbacks() const { return setbacks_; }

  absl::StatusOr<StoredKey> Get(std::string_view name);
  // It neither reads nor opens the row of a key that is not published.
  absl::StatusOr<StoredKey> GetPublished(const std::string& name);

  // A page ends early when its keys have many versions.
  absl::StatusOr<KeyPage> List(KeyQuery query);
  absl::StatusOr<HistoryPage> History(std::string_view name, int64_t after, size_t limit);

  absl::Status Transact(absl::FunctionRef<absl::Status(KeyTransaction&)> body);
  // Returns once the change and its history are durable.
  absl::StatusOr<Committed> Apply(const KeyChange& change);
  // Ends the wait of the versions that all servers have confirmed, who are at `revision` or later.
  absl::StatusOr<StoredKey> Confirm(const std::string& name, int64_t revision);
  // Wipes the copies of destroyed keys from the store's files. The header says that there are some
  // until this is finished, so a restart does not forget them.
  absl::Status Wipe(Pace pace);
  // Sets a revision in the header to 0, unless a later commit has put its own there.
  absl::Status ClearMark(int64_t StoreHeader::* mark, int64_t revision);

 private:
  KeyStore(std::unique_ptr<Store> store, const Engine& engine, StoreLocation location)
      : location_(std::move(location)),
        store_(std::move(store)),
        sealer_(engine, location_.MasterKeyFile()) {}

  static Opened Start(const Engine& engine, const StoreLocation& location, FileUse use);
  // Whether the store has chosen its master key. An error if that is not the file's.
  absl::StatusOr<bool> IsBound(StoreReader& reader);
  absl::Status Bind(KeyTransaction& transaction);
  absl::Status Prepare(absl::Duration older_servers_grace);
  absl::StatusOr<Committed> Apply(KeyTransaction& transaction, const KeyChange& change);

  const StoreLocation location_;
  const std::unique_ptr<Store> store_;
  const Sealer sealer_;
  std::unique_ptr<Leases> leases_;
  bool made_master_key_ = false;
  bool migrated_ = false;
  std::atomic<uint64_t> setbacks_ = 0;
  absl::Mutex wiping_;
};

}  // namespace ecsm::server
