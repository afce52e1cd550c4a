// Decides which keys have tables.
#include "scheduler/key_tables.h"

#include <algorithm>

#include "absl/hash/hash.h"

namespace ecsm::server {
namespace {

// A shard reports this many uses of a table at once, and the first of each half-life at once.
constexpr uint32_t kUsesToAReport = 16;

}  // namespace

uint32_t KeyTables::Uses::At(uint32_t epoch) const {
  const uint64_t packed = packed_.load(std::memory_order_relaxed);
  const auto changed = static_cast<uint32_t>(packed >> 32);
  return static_cast<uint32_t>(packed) >> (epoch > changed ? std::min(epoch - changed, 31U) : 0);
}

void KeyTables::Uses::Set(uint32_t count, uint32_t epoch) {
  // A thread whose time is from the half-life before must not have the count halved again.
  const uint64_t latest = std::max<uint64_t>(epoch, packed_.load(std::memory_order_relaxed) >> 32);
  packed_.store(latest << 32 | count, std::memory_order_relaxed);
}

uint32_t KeyTables::Uses::Add(int change, uint32_t epoch) {
  const auto count = static_cast<uint32_t>(std::max(int64_t{At(epoch)} + change, int64_t{0}));
  Set(count, epoch);
  return count;
}

KeyTables::Found KeyTables::Use(std::string_view identity, const PublicKey& key,
                                Clock::time_point now) {
  const size_t bytes = engine_.TableBytes(key.curve());
  if (bytes == 0 || bytes > max_bytes_) return {};
  const uint64_t owner = absl::HashOf(identity);
  const uint64_t fingerprint = absl::HashOf(owner, key.curve(), AsText(key.point()));
  const auto epoch = static_cast<uint32_t>(now.time_since_epoch() / kHalfLife);

  if (std::optional<PublicKey> tabulated = FindTable(fingerprint, epoch)) {
    if (*tabulated != key) return {};  // Two keys with one fingerprint.
    hits_.Add();
    return {std::move(tabulated)};
  }
  misses_.Add();

  // The keys that share a slot wear each other's count down, so only one that is used more than
  // the rest together can earn a table (Boyer and Moore's majority vote).
  Candidate& slot = candidates_[fingerprint % candidates_.size()];
  if (slot.uses.At(epoch) == 0) slot.fingerprint.store(fingerprint, std::memory_order_relaxed);
  const bool holds_slot = slot.fingerprint.load(std::memory_order_relaxed) == fingerprint;
  const uint32_t uses = slot.uses.Add(holds_slot ? 1 : -1, epoch);
  // A key that finds no room asks again now and then, because asking reads every entry.
  if (!holds_slot || uses % kUsesToEarn != 0) return {};
  if (!BeginBuild({key, owner, fingerprint, uses, epoch})) return {};
  slot.uses.Set(0, epoch);
  return {.tabulated = std::nullopt, .build = &build_};
}

std::optional<PublicKey> KeyTables::FindTable(uint64_t fingerprint, uint32_t epoch) {
  Shard& shard = shards_[ShardOfThisCpu()];
  const Lock lock(shard.mu);
  const auto found = shard.links.find(fingerprint);
  if (found == shard.links.end()) return std::nullopt;
  Shard::Link& link = found->second;
  if (++link.unreported_uses == kUsesToAReport || link.reported_in != epoch) {
    link.entry->uses.Add(static_cast<int>(std::exchange(link.unreported_uses, 0)), epoch);
    link.reported_in = epoch;
  }
  return link.entry->key;
}

bool KeyTables::BeginBuild(const Order& order) {
  const Lock lock(mu_);
  if (building_ || entries_.contains(order.fingerprint) || !MakeRoom(order)) return false;
  building_ = order;
  return true;
}

void KeyTables::FinishBuild() {
  const Order order = [this] {
    const Lock lock(mu_);
    return building_.value();
  }();
  PublicKey tabulated = engine_.Tabulate(order.key);

  const Lock lock(mu_);
  Entry& entry =
      entries_.try_emplace(order.fingerprint, std::move(tabulated), order.owner).first->second;
  entry.uses.Set(order.uses, order.epoch);
  bytes_ += engine_.TableBytes(order.key.curve());
  for (Shard& shard : shards_) {
    const Lock shard_lock(shard.mu);
    shard.links[order.fingerprint] = {&entry};
  }
  building_.reset();
}

// A table gives way if it has fallen out of use, if its owner holds more than the newcomer's would,
// or if it has the same owner and under half the use. The least used go first.
bool KeyTables::MakeRoom(const Order& order) {
  const size_t bytes = engine_.TableBytes(order.key.curve());
  if (bytes_ + bytes <= max_bytes_) return true;
  absl::flat_hash_map<uint64_t, size_t> held;
  std::vector<std::pair<uint32_t, uint64_t>> by_use;
  for (const auto& [fingerprint, entry] : entries_) {
    held[entry.owner] += engine_.TableBytes(entry.key.curve());
    by_use.emplace_back(entry.uses.At(order.epoch), fingerprint);
  }
  std::ranges::sort(by_use);
  const size_t would_hold = held[order.owner] + bytes;

  std::vector<uint64_t> victims;
  size_t kept = bytes_;
  for (const auto& [uses, fingerprint] : by_use) {
    const Entry& entry = entries_.at(fingerprint);
    const bool gives_way = entry.owner == order.owner ? uses < order.uses / 2
                                                      : uses == 0 || held[entry.owner] > would_hold;
    if (!gives_way) continue;
    victims.push_back(fingerprint);
    const size_t freed = engine_.TableBytes(entry.key.curve());
    held[entry.owner] -= freed;
    kept -= freed;
    if (kept + bytes > max_bytes_) continue;
    for (const uint64_t victim : victims) Evict(victim);
    bytes_ = kept;
    return true;
  }
  return false;
}

void KeyTables::Evict(uint64_t fingerprint) {
  for (Shard& shard : shards_) {
    const Lock lock(shard.mu);
    shard.links.erase(fingerprint);
  }
  entries_.erase(fingerprint);
}

KeyTables::Totals KeyTables::totals() const {
  const Lock lock(mu_);
  return {entries_.size(), bytes_, hits_.value(), misses_.value()};
}

}  // namespace ecsm::server
