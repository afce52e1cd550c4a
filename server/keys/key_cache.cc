#include "keys/key_cache.h"

namespace ecsm::server {

void KeyCache::Shard::Erase(std::string_view name) {
  const auto found = by_name.find(name);
  if (found == by_name.end()) return;
  const auto entry = found->second;
  versions -= (*entry)->versions.size();
  by_name.erase(found);
  by_use.erase(entry);
}

SharedKey KeyCache::Find(std::string_view name) {
  Shard& shard = ShardOf(name);
  const std::lock_guard lock(shard.mu);
  const auto found = shard.by_name.find(name);
  if (found == shard.by_name.end()) return nullptr;
  shard.by_use.splice(shard.by_use.begin(), shard.by_use, found->second);
  return *found->second;
}

uint64_t KeyCache::Generation(std::string_view name) {
  Shard& shard = ShardOf(name);
  const std::lock_guard lock(shard.mu);
  return shard.forgettings;
}

void KeyCache::Insert(uint64_t generation, SharedKey key) {
  const std::string_view name = key->name;
  Shard& shard = ShardOf(name);
  const std::lock_guard lock(shard.mu);
  if (generation != shard.forgettings) return;
  shard.Erase(name);
  shard.versions += key->versions.size();
  shard.by_use.push_front(std::move(key));
  shard.by_name.emplace(name, shard.by_use.begin());
  while (shard.versions > shard_capacity_ && shard.by_use.size() > 1) {
    shard.Erase(shard.by_use.back()->name);
  }
}

void KeyCache::Forget(std::string_view name) {
  Shard& shard = ShardOf(name);
  const std::lock_guard lock(shard.mu);
  ++shard.forgettings;
  shard.Erase(name);
}

void KeyCache::ForgetAll() {
  for (Shard& shard : shards_) {
    std::list<SharedKey> forgotten;  // Wiped after the lock is released.
    const std::lock_guard lock(shard.mu);
    ++shard.forgettings;
    shard.by_name.clear();
    forgotten.swap(shard.by_use);
    shard.versions = 0;
  }
}

size_t KeyCache::versions() {
  size_t total = 0;
  for (Shard& shard : shards_) {
    const std::lock_guard lock(shard.mu);
    total += shard.versions;
  }
  return total;
}

}  // namespace ecsm::server
