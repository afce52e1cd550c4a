#include "keys/key_cache.h"

namespace ecsm::server {
namespace {

size_t HashOf(std::string_view name) { return std::hash<std::string_view>()(name); }

bool IsCurrent(const StoredKey& key, std::string_view seal) {
  return !seal.empty() && key.seal == seal;
}

}  // namespace

void KeyCache::Shard::Erase(std::string_view name) {
  const auto found = by_name.find(name);
  if (found == by_name.end()) return;
  const auto entry = found->second;
  versions -= (*entry)->key->weight();
  by_name.erase(found);
  by_age.erase(entry);
}

SharedKey KeyCache::Find(std::string_view name) {
  const size_t hash = HashOf(name);
  Hand& hand = hands_[ShardOfThisCpu()];
  const Lock hand_lock(hand.mu);
  Slot& slot = hand.slots[hash % kKeysAtHand];
  if (!slot.key || slot.hash != hash || slot.key->name != name) {
    std::shared_ptr<Entry> entry;
    {
      Shard& shard = shards_[hash % kShards];
      const Lock lock(shard.mu);
      const auto found = shard.by_name.find(name);
      if (found == shard.by_name.end()) return nullptr;
      entry = *found->second;
    }
    Entry* const found = entry.get();
    slot = {
        hash, found,
        SharedKey(std::make_shared<std::shared_ptr<Entry>>(std::move(entry)), found->key.get())};
  }
  if (!slot.entry->used.load(std::memory_order_relaxed)) {
    slot.entry->used.store(true, std::memory_order_relaxed);
  }
  return slot.key;
}

uint64_t KeyCache::Generation(std::string_view name) {
  Shard& shard = shards_[HashOf(name) % kShards];
  const Lock lock(shard.mu);
  return shard.generation;
}

bool KeyCache::Insert(uint64_t generation, const SharedKey& key) {
  const std::string_view name = key->name;
  const size_t hash = HashOf(name);
  {
    Shard& shard = shards_[hash % kShards];
    const Lock lock(shard.mu);
    if (generation != shard.generation) return false;
    shard.Erase(name);
    // One that was used goes round again, but at most once for each call.
    size_t reprieves = shard.by_age.size();
    while (!shard.by_age.empty() && shard.versions + key->weight() > shard_capacity_) {
      Entry& oldest = *shard.by_age.back();
      if (reprieves > 0 && oldest.used.exchange(false, std::memory_order_relaxed)) {
        --reprieves;
        shard.by_age.splice(shard.by_age.begin(), shard.by_age, std::prev(shard.by_age.end()));
      } else {
        shard.Erase(oldest.key->name);
      }
    }
    shard.versions += key->weight();
    shard.by_age.push_front(std::make_shared<Entry>(key));
    shard.by_name.emplace(name, shard.by_age.begin());
  }
  TakeFromHands(hash, key->seal);
  return true;
}

void KeyCache::Forget(std::string_view name, std::string_view current_seal) {
  const size_t hash = HashOf(name);
  {
    Shard& shard = shards_[hash % kShards];
    const Lock lock(shard.mu);
    ++shard.generation;
    const auto found = shard.by_name.find(name);
    if (found != shard.by_name.end() && !IsCurrent(*(*found->second)->key, current_seal)) {
      shard.Erase(name);
    }
  }
  TakeFromHands(hash, current_seal);
}

void KeyCache::TakeFromHands(size_t hash, std::string_view current_seal) {
  for (Hand& hand : hands_) {
    const Lock lock(hand.mu);
    Slot& slot = hand.slots[hash % kKeysAtHand];
    if (slot.key && slot.hash == hash && !IsCurrent(*slot.key, current_seal)) slot = {};
  }
}

void KeyCache::ForgetAll() {
  for (Shard& shard : shards_) {
    Entries forgotten;  // Wiped after the lock is released.
    const Lock lock(shard.mu);
    ++shard.generation;
    shard.by_name.clear();
    forgotten.swap(shard.by_age);
    shard.versions = 0;
  }
  for (Hand& hand : hands_) {
    const Lock lock(hand.mu);
    hand.slots = {};
  }
}

size_t KeyCache::versions() const {
  size_t total = 0;
  for (const Shard& shard : shards_) {
    const Lock lock(shard.mu);
    total += shard.versions;
  }
  return total;
}

}  // namespace ecsm::server
