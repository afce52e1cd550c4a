// Keeps a cache in step with the store, and holds the lease under which it may be used.
#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "keys/key_cache.h"
#include "keys/key_store.h"
#include "support/lock.h"

namespace ecsm::server {

// Follow is for one thread, and the rest for any.
class Follower {
 public:
  // `grace` is how long the cache stays in use after the store was last heard from.
  Follower(KeyStore& keys, KeyCache& cache, std::chrono::nanoseconds grace)
      : keys_(keys), cache_(cache), grace_(grace) {}
  // Gives up the lease.
  ~Follower();

  // Forgets the keys that have changed, and confirms that. Call it again after pause().
  absl::Status Follow();
  absl::Duration pause() const { return pause_; }

  bool trusted() const { return Now() < trusted_until_.load(std::memory_order_relaxed); }
  bool unreachable() const { return unreachable_; }
  // Why the store is lost, rather than out of reach for less than the grace.
  absl::Status Health() const;
  // Nothing in the cache is older than this revision.
  int64_t confirmed() const { return confirmed_; }
  std::string store_master_key_id() const;

  // To be told of each key that enters the cache.
  void Cached(const StoredKey& key);
  // What the lease says of the master key file.
  void SetMasterKeyIds(std::vector<std::string> ids);

 private:
  // Since boot. Unlike the steady clock it counts the time that the machine was suspended, during
  // which a lease runs out too.
  using Moment = std::chrono::nanoseconds;
  static Moment Now();

  absl::Status Poll(Moment start);
  void HoldLease();

  KeyStore& keys_;
  KeyCache& cache_;
  const std::chrono::nanoseconds grace_;
  // Read by every request, so it has a cache line with what seldom changes.
  alignas(kCacheLine) std::atomic<Moment> trusted_until_{};
  std::atomic<bool> unreachable_ = false;
  std::atomic<int64_t> confirmed_ = 0;

  // Of the thread that follows.
  std::optional<Commit> seen_;
  std::optional<Commit> held_;  // What the lease confirms.
  Moment renew_at_{};
  Moment held_until_{};
  Moment busy_until_{};
  bool has_company_ = false;
  absl::Duration pause_;

  alignas(kCacheLine) mutable absl::Mutex mu_;
  absl::Status last_poll_ ABSL_GUARDED_BY(mu_);
  Moment last_heard_ ABSL_GUARDED_BY(mu_){};
  std::string store_master_key_id_ ABSL_GUARDED_BY(mu_);
  std::vector<std::string> master_key_ids_ ABSL_GUARDED_BY(mu_);
  // Cached from commits that no poll has seen, and that could be undone before one does.
  // Each name has the seal of its row, or none if it was read in two states.
  std::map<std::string, std::string> ahead_ ABSL_GUARDED_BY(mu_);
};

}  // namespace ecsm::server
