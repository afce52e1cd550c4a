// The stored keys as a running server sees them: a cache that follows the store, and threads of its
// own to fill it. Absence is never cached, so a key made on another server works here at once.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "keys/key_cache.h"
#include "keys/vault.h"
#include "support/background.h"

namespace ecsm::server {

class Keyring {
 public:
  struct Options {
    size_t cache_versions = 100'000;
    // How long cached keys stay in use after the store was last heard from.
    std::chrono::nanoseconds grace = std::chrono::seconds(60);
  };
  // Which keys a read leaves in the cache.
  enum class Keep : uint8_t { kAny, kPublished };
  using Done = std::function<void(const absl::StatusOr<SharedKey>&)>;

  // How often a server should call Refresh.
  static constexpr absl::Duration kRefreshInterval = absl::Milliseconds(200);

  Keyring(Vault& vault, Options options);

  // Neither blocks. FindCached gives null if the store has to be asked, which includes a `version`
  // newer than any seen here. Load calls `done` once, on any thread. A read that no
  // caller still wants when its turn comes is skipped, and gives CANCELLED.
  SharedKey FindCached(std::string_view name, uint32_t version);
  void Load(std::string_view name, std::function<bool()> wanted, Done done);

  // As those of Vault, but they fail at once while the store is known to be unreachable.
  absl::StatusOr<SharedKey> Get(std::string_view name, Keep keep = Keep::kAny);
  absl::StatusOr<KeyPage> List(std::vector<NameRange> ranges, std::string after, size_t limit);
  absl::StatusOr<StoredKey> Update(std::string_view name,
                                   absl::FunctionRef<absl::Status(StoredKey&)> change);

  // Forgets the keys that others have changed. For one thread only. Nothing counts as cached until
  // it has succeeded.
  absl::Status Refresh();
  // Forgets the master keys that have left their file, and whatever they may have opened.
  absl::Status ForgetRetiredMasterKeys();

  size_t cached_versions() { return cache_.versions(); }
  uint64_t loads() const { return loads_; }

 private:
  using Clock = std::chrono::steady_clock;
  struct Waiter {
    std::function<bool()> wanted;
    Done done;
  };

  absl::Status CheckReachable() const;
  absl::Status ForgetChanged(StoreReader& reader);
  void Answer(const std::string& name, bool admitted);

  Vault& vault_;
  const Options options_;
  KeyCache cache_;
  std::atomic<Clock::time_point> trusted_until_{};
  std::atomic<bool> unreachable_ = false;
  std::atomic<uint64_t> loads_ = 0;
  std::optional<int64_t> revision_;  // Unset when changes may have been missed.

  // Callers whose read has not begun share it. One that has begun may be too old for a newcomer.
  // Their share of the server's queue bounds their number.
  std::mutex mu_;
  std::unordered_map<std::string, std::vector<Waiter>> waiting_;  // Guarded by mu_.
  TaskQueue loaders_;
};

}  // namespace ecsm::server
