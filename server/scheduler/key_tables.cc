// Decides which keys have tables.
#include "scheduler/key_tables.h"

#include <algorithm>

#include "absl/hash/hash.h"

namespace ecsm::server {

uint32_t KeyTables::Uses::At(uint32_t epoch) {
  if (epoch > epoch_) {
    count_ >>= std::min(epoch - epoch_, 31U);
    epoch_ = epoch;
  }
  return count_;
}

KeyTables::Found KeyTables::Use(std::string_view identity, const PublicKey& key,
                                Clock::time_point now) {
  const size_t bytes = engine_.TableBytes(key.curve());
  if (bytes == 0 || bytes > max_bytes_) return {};
  const uint64_t owner = absl::HashOf(identity);
  const uint64_t fingerprint = absl::HashOf(owner, key.curve(), AsText(key.point()));
  const auto epoch = static_cast<uint32_t>(now.time_since_epoch() / kHalfLife);

  const std::lock_guard lock(mu_);
  if (const auto found = entries_.find(fingerprint); found != entries_.end()) {
    Entry& entry = found->second;
    if (entry.key != key) return {};  // Two keys with one fingerprint.
    entry.uses.Add(1, epoch);
    const bool built = entry.key.table_bytes() > 0;
    ++(built ? totals_.hits : totals_.misses);
    return built ? Found{entry.key} : Found{};
  }
  ++totals_.misses;
  Candidate& slot = candidates_[fingerprint % candidates_.size()];
  if (!HasEarnedTable(slot, fingerprint, epoch) || build_.key ||
      !MakeRoom(owner, bytes, slot.uses.At(epoch), epoch)) {
    return {};
  }
  entries_.emplace(fingerprint, Entry{key, owner, bytes, std::exchange(slot, {}).uses});
  totals_.bytes += bytes;
  build_.key = key;
  build_.fingerprint = fingerprint;
  return {.tabulated = std::nullopt, .build = &build_};
}

// The keys that share a slot wear each other's count down, so only one that is used more than the
// rest together can earn a table (Boyer and Moore's majority vote).
bool KeyTables::HasEarnedTable(Candidate& slot, uint64_t fingerprint, uint32_t epoch) {
  if (slot.uses.At(epoch) == 0) slot.fingerprint = fingerprint;
  const bool holds_slot = slot.fingerprint == fingerprint;
  const uint32_t uses = slot.uses.Add(holds_slot ? 1 : -1, epoch);
  // A key that finds no room asks again now and then, because asking reads every entry.
  return holds_slot && uses % kUsesToEarn == 0;
}

// A table gives way if it has fallen out of use, if its owner holds more than the newcomer's would,
// or if it has the same owner and under half the use. The least used go first.
bool KeyTables::MakeRoom(uint64_t owner, size_t bytes, uint32_t uses, uint32_t epoch) {
  if (totals_.bytes + bytes <= max_bytes_) return true;
  absl::flat_hash_map<uint64_t, size_t> held;
  std::vector<std::pair<uint32_t, uint64_t>> by_use;
  for (auto& [fingerprint, entry] : entries_) {
    held[entry.owner] += entry.bytes;
    by_use.emplace_back(entry.uses.At(epoch), fingerprint);
  }
  std::ranges::sort(by_use);
  const size_t would_hold = held[owner] + bytes;

  std::vector<uint64_t> victims;
  size_t kept = totals_.bytes;
  for (const auto& [its_uses, fingerprint] : by_use) {
    const Entry& entry = entries_.at(fingerprint);
    const bool gives_way = entry.owner == owner ? its_uses < uses / 2
                                                : its_uses == 0 || held[entry.owner] > would_hold;
    if (!gives_way) continue;
    victims.push_back(fingerprint);
    held[entry.owner] -= entry.bytes;
    kept -= entry.bytes;
    if (kept + bytes > max_bytes_) continue;
    for (const uint64_t victim : victims) entries_.erase(victim);
    totals_.bytes = kept;
    return true;
  }
  return false;
}

void KeyTables::Build::Run() {
  PublicKey tabulated = tables_.engine_.Tabulate(key.value());
  const std::lock_guard lock(tables_.mu_);
  tables_.entries_.at(fingerprint).key = std::move(tabulated);  // Nothing is evicted meanwhile.
  key.reset();
}

KeyTables::Totals KeyTables::totals() const {
  const std::lock_guard lock(mu_);
  Totals totals = totals_;
  totals.tables = entries_.size();
  return totals;
}

}  // namespace ecsm::server
