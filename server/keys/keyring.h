// The stored keys as a running server sees them: a cache that follows the store, and threads of its
// own to fill it. Absence is never cached, so a key made on another server works here at once.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <unordered_map>
#include <vector>

#include "keys/confirmer.h"
#include "keys/follower.h"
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
    // How long what was deleted can be brought back.
    std::chrono::nanoseconds retention = std::chrono::hours(7 * 24);
  };
  using Done = std::function<void(const absl::StatusOr<SharedKey>&)>;

  // Opens the store, logs where it is, and follows it.
  static absl::StatusOr<std::unique_ptr<Keyring>> Open(const Engine& engine,
                                                       const StoreLocation& location,
                                                       Options options);
  ~Keyring() override;

  const Options& options() const { return options_; }
  // For what the cache has no part in. Ask CheckReachable first, or a call may wait for seconds.
  KeyStore& keys() { return *keys_; }
  absl::Status CheckReachable() const;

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
  absl::StatusOr<KeyPage> List(KeyQuery query);
  absl::StatusOr<HistoryPage> History(std::string_view name, int64_t after, size_t limit);
  // The change is in force on this server. It is not to be acknowledged before Confirm is done.
  absl::StatusOr<Committed> Apply(const KeyChange& change);
  void Confirm(Committed change, Confirmer::Done done) {
    confirmer_.Await(std::move(change), std::move(done));
  }

  size_t cached_versions() const { return cache_.versions(); }
  uint64_t loads() const { return loads_; }

 private:
  struct Waiter {
    std::function<bool()> wanted;
    Done done;
  };

  Keyring(std::unique_ptr<KeyStore> keys, Options options);

  absl::StatusOr<SharedKey> Fetch(std::string_view name,
                                  absl::FunctionRef<absl::StatusOr<StoredKey>()> read);
  void Answer(const std::string& name, bool admitted);

  // The chores. Each has a thread, so that one that hangs does not stop the others.
  void FollowUntilStopped();
  void WatchMasterKeys();
  absl::Status Sweep();

  const Options options_;
  const std::unique_ptr<KeyStore> keys_;
  KeyCache cache_;
  Follower follower_;
  std::atomic<uint64_t> loads_ = 0;
  Condition store_condition_{"lost the key store; cached keys work for --key_cache_grace",
                             "the key store is back"};
  Condition master_key_condition_{"kept the old master keys, and refuses changes",
                                  "the master key file is back"};

  mutable absl::Mutex mu_;
  absl::Status master_key_fault_ ABSL_GUARDED_BY(mu_);
  // Callers whose read has not begun share it. One that has begun may be too old for a newcomer.
  // Their share of the server's queue bounds their number.
  std::unordered_map<std::string, std::vector<Waiter>> waiting_ ABSL_GUARDED_BY(mu_);

  TaskQueue loaders_;
  Confirmer confirmer_;
  std::optional<Repeater> master_key_watcher_;
  std::optional<Repeater> sweeper_;
  absl::Notification stop_;
  std::thread following_;
};

}  // namespace ecsm::server
