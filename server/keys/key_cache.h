// Opened keys, in bounded memory. The least recently used go first.
#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <string_view>
#include <unordered_map>

#include "keys/stored_key.h"

namespace ecsm::server {

using SharedKey = std::shared_ptr<const StoredKey>;

class KeyCache {
 public:
  // A key counts once for each of its versions. Each of the 64 shards keeps at least one key.
  explicit KeyCache(size_t max_versions) : shard_capacity_(max_versions / kShards) {}

  // Null if it is not here.
  SharedKey Find(std::string_view name);

  // Take the generation before reading a key from the store. If the name is forgotten meanwhile,
  // what was read may be out of date, and Insert drops it.
  uint64_t Generation(std::string_view name);
  void Insert(uint64_t generation, SharedKey key);

  void Forget(std::string_view name);
  void ForgetAll();

  size_t versions();

 private:
  static constexpr size_t kShards = 64;

  struct alignas(64) Shard {
    void Erase(std::string_view name);

    std::mutex mu;  // Guards the rest.
    std::list<SharedKey> by_use;
    std::unordered_map<std::string_view, std::list<SharedKey>::iterator> by_name;
    size_t versions = 0;
    uint64_t forgettings = 0;
  };

  Shard& ShardOf(std::string_view name) {
    return shards_[std::hash<std::string_view>()(name) % kShards];
  }

  const size_t shard_capacity_;
  std::array<Shard, kShards> shards_;
};

}  // namespace ecsm::server
