// Opened keys, in bounded memory. Those that have not been used for longest go first, roughly.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "keys/stored_key.h"
#include "support/lock.h"
#include "support/sharded.h"

namespace ecsm::server {

// Each CPU has a few keys at hand, with counts of references of its own. So many CPUs can use one
// key without writing to any memory that they share.
class KeyCache {
 public:
  // A key counts by its weight, in versions. Each of the 64 shards keeps at least one key.
  explicit KeyCache(size_t max_versions) : shard_capacity_(max_versions / kShards) {}

  // Null if it is not here.
  SharedKey Find(std::string_view name);

  // Take the generation before reading a key from the store. If the name is forgotten meanwhile,
  // what was read may be out of date, and Insert drops it and gives false.
  uint64_t Generation(std::string_view name);
  bool Insert(uint64_t generation, const SharedKey& key);

  // A key that was read from the row with `current_seal` stays.
  void Forget(std::string_view name, std::string_view current_seal = {});
  void ForgetAll();

  size_t versions() const;

 private:
  static constexpr size_t kShards = 64;
  static constexpr size_t kKeysAtHand = 32;

  struct Entry {
    explicit Entry(SharedKey held) : key(std::move(held)) {}

    const SharedKey key;
    std::atomic<bool> used = false;  // Since eviction last passed it.
  };
  using Entries = std::list<std::shared_ptr<Entry>>;

  struct alignas(kCacheLine) Shard {
    void Erase(std::string_view name) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);

    mutable absl::Mutex mu;
    Entries by_age ABSL_GUARDED_BY(mu);
    std::unordered_map<std::string_view, Entries::iterator> by_name ABSL_GUARDED_BY(mu);
    size_t versions ABSL_GUARDED_BY(mu) = 0;
    uint64_t generation ABSL_GUARDED_BY(mu) = 0;
  };

  struct Slot {
    size_t hash = 0;
    Entry* entry = nullptr;
    SharedKey key;  // Keeps the entry.
  };
  // Its lock is taken before a shard's.
  struct alignas(kCacheLine) Hand {
    absl::Mutex mu;
    std::array<Slot, kKeysAtHand> slots ABSL_GUARDED_BY(mu);
  };

  // After the shard has changed, so that no hand can take the older key again.
  void TakeFromHands(size_t hash, std::string_view current_seal);

  const size_t shard_capacity_;
  std::array<Shard, kShards> shards_;
  std::vector<Hand> hands_{ShardCount()};
};

}  // namespace ecsm::server
