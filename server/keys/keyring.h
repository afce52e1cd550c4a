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
#include "keys/key_store.h"
#include "prometheus/collectable.h"
#include "support/background.h"
#include "support/condition.h"

namespace ecsm::server {

class Keyring final : public prometheus::Collectable {
 public:
  struct Options {
    size_t cache_versions = 100'000;
    // How long cached keys stay in use after the store was last heard from.
    std::chrono::nanoseconds grace = std::chrono::seconds(60);
  };
  using Done = std::function<void(const absl::StatusOr<SharedKey>&)>;

  // Opens the store, logs where it is, and follows it on threads of its own.
  static absl::StatusOr<std::unique_ptr<Keyring>> Open(const Engine& engine,
                                                       const StoreLocation& location,
                                                       Options options);
  // Follows the store only when Refresh is called.
  Keyring(KeyStore& key_store, Options options);

  // Why this server should get no calls: its store or master key is lost, or the store has been out
  // of reach for longer than the grace. Never blocks.
  absl::Status Health() const;
  std::vector<prometheus::MetricFamily> Collect() const override;

  // Neither blocks. FindCached gives null if the store has to be asked, which includes a `version`
  // newer than any seen here. Load calls `done` once, on any thread. A read that no
  // caller still wants when its turn comes is skipped, and gives CANCELLED.
  SharedKey FindCached(std::string_view name, uint32_t version);
  void Load(std::string_view name, std::function<bool()> wanted, Done done);

  // As those of KeyStore, but they fail at once while the store is known to be unreachable.
  absl::StatusOr<SharedKey> Get(std::string_view name);
  // NOT_FOUND for a key that is not published, exactly as for a missing one. A cached key is
  // answered without the store.
  absl::StatusOr<SharedKey> GetPublished(std::string_view name);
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

  std::unique_ptr<KeyStore> owned_;
  KeyStore& keys_;
  const Options options_;
  mutable KeyCache cache_;
  std::atomic<Clock::time_point> trusted_until_{};
  std::atomic<bool> unreachable_ = false;
  std::atomic<uint64_t> loads_ = 0;
  std::optional<int64_t> revision_;  // Unset when changes may have been missed.

  // Callers whose read has not begun share it. One that has begun may be too old for a newcomer.
  // Their share of the server's queue bounds their number.
  std::mutex mu_;
  std::unordered_map<std::string, std::vector<Waiter>> waiting_;  // Guarded by mu_.
  TaskQueue loaders_;

  Condition store_condition_{"lost the key store; cached keys work for --key_cache_grace",
                             "the key store is back"};
  Condition master_key_condition_{"kept the old master keys",
                                  "the master key file can be read again"};
  std::optional<Repeater> refresher_;
  std::optional<Repeater> master_key_watcher_;
};

}  // namespace ecsm::server
