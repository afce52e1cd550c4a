// When keys were last used: what the store has, and what this server has yet to write there.
// Times are seconds since 1970.
#pragma once

#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "keys/stored_key.h"
#include "store/store.h"
#include "store/uses.h"
#include "support/lock.h"

namespace ecsm::server {

struct VersionUsage {
  uint32_t version;
  std::vector<UseRow> users;  // The latest first.
};

struct KeyUsage {
  std::vector<VersionUsage> versions;
  int64_t known_since = 0;  // There may have been uses before this that are not shown.
};

struct LastUse {
  int64_t time = 0;         // Of any version that the key has or had; 0 for none.
  int64_t known_since = 0;  // As above, where the key knows less than the store as a whole.
};

struct PageOfUses {
  std::vector<LastUse> of_keys;
  int64_t known_since = 0;  // Of the store as a whole.
};

// Safe to share between threads, but only one may write. All but Note block on the store.
class LastUses {
 public:
  static constexpr size_t kUsersShown = 100;

  explicit LastUses(Store& store) : store_(store) {}

  void Note(UseRow use);
  size_t unwritten() const;
  // What fails stays for the next time.
  absl::Status Write();

  absl::StatusOr<KeyUsage> Of(const StoredKey& key);
  // `keys` are in the order of their names.
  absl::StatusOr<PageOfUses> Of(std::span<const StoredKey> keys);

 private:
  using Who = std::tuple<std::string, uint32_t, std::string>;  // Name, version and identity.

  // To be read before the store, since a row leaves it once it is there.
  std::vector<UseRow> Unwritten(std::span<const StoredKey> keys) const;

  Store& store_;
  mutable absl::Mutex mu_;
  std::map<Who, int64_t> unwritten_ ABSL_GUARDED_BY(mu_);
};

}  // namespace ecsm::server
