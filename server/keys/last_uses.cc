#include "keys/last_uses.h"

#include <algorithm>
#include <set>

#include "support/status_macros.h"

namespace ecsm::server {
namespace {

// Few enough that a change to a key never waits long for the store's lock.
constexpr size_t kUsesInOneWrite = 1000;
// Beyond this a use is kept without its identity, so an outage of the store cannot fill the memory.
constexpr size_t kMaxUnwritten = 100'000;

// Each identity's latest use, the latest first.
void KeepLatestUsers(std::vector<UseRow>& users) {
  std::ranges::stable_sort(users, std::greater(), &UseRow::time);
  std::set<std::string> seen;
  std::erase_if(users, [&seen](const UseRow& row) { return !seen.insert(row.identity).second; });
  users.resize(std::min(users.size(), LastUses::kUsersShown));
}

}  // namespace

void LastUses::Note(UseRow use) {
  const Lock lock(mu_);
  Who who = {std::move(use.name), use.version, std::move(use.identity)};
  if (unwritten_.size() >= kMaxUnwritten && !unwritten_.contains(who)) std::get<2>(who).clear();
  int64_t& time = unwritten_[std::move(who)];
  time = std::max(time, use.time);
}

size_t LastUses::unwritten() const {
  const Lock lock(mu_);
  return unwritten_.size();
}

absl::Status LastUses::Write() {
  for (Who after;;) {
    std::vector<UseRow> rows;
    {
      const Lock lock(mu_);
      for (auto next = unwritten_.upper_bound(after);
           next != unwritten_.end() && rows.size() < kUsesInOneWrite; ++next) {
        const auto& [name, version, identity] = after = next->first;
        rows.push_back({name, version, identity, next->second});
      }
    }
    if (rows.empty()) return absl::OkStatus();
    ECSM_RETURN_IF_ERROR(
        store_.WriteAside([&rows](Connection& connection) { return WriteUses(connection, rows); }));
    const Lock lock(mu_);
    for (const UseRow& row : rows) {
      const auto found = unwritten_.find({row.name, row.version, row.identity});
      if (found->second == row.time) unwritten_.erase(found);
    }
  }
}

std::vector<UseRow> LastUses::Unwritten(std::span<const StoredKey> keys) const {
  std::vector<UseRow> rows;
  const Lock lock(mu_);
  for (const StoredKey& key : keys) {
    for (auto next = unwritten_.lower_bound({key.name, 0, ""});
         next != unwritten_.end() && std::get<0>(next->first) == key.name; ++next) {
      const auto& [name, version, identity] = next->first;
      rows.push_back({name, version, identity, next->second});
    }
  }
  return rows;
}

absl::StatusOr<KeyUsage> LastUses::Of(const StoredKey& key) {
  const std::vector<UseRow> unwritten = Unwritten({&key, 1});
  KeyUsage usage;
  ECSM_RETURN_IF_ERROR(store_.Read([&](StoreReader& reader) -> absl::Status {
    Connection& connection = reader.connection();
    usage.known_since = key.created;
    for (const std::string_view name : {std::string_view(), std::string_view(key.name)}) {
      ECSM_ASSIGN_OR_RETURN(const int64_t mark, UsesUnknownUntil(connection, name));
      usage.known_since = std::max(usage.known_since, mark);
    }
    for (const KeyVersion& version : key.versions) {
      ECSM_ASSIGN_OR_RETURN(std::vector<UseRow> users,
                            UsesOfVersion(connection, key.name, version.number, kUsersShown));
      std::ranges::copy_if(unwritten, std::back_inserter(users),
                           [&](const UseRow& row) { return row.version == version.number; });
      KeepLatestUsers(users);
      usage.versions.push_back({version.number, std::move(users)});
    }
    return absl::OkStatus();
  }));
  return usage;
}

absl::StatusOr<PageOfUses> LastUses::Of(std::span<const StoredKey> keys) {
  PageOfUses page = {std::vector<LastUse>(keys.size())};
  const auto add = [&](const UseRow& row) {
    const auto key = std::ranges::lower_bound(keys, row.name, {}, &StoredKey::name);
    if (key == keys.end() || key->name != row.name) return;
    LastUse& last = page.of_keys[key - keys.begin()];
    if (row.version == 0) last.known_since = row.time;
    // Other numbers are those of other keys that have had the name.
    if (row.version >= key->first_number) last.time = std::max(last.time, row.time);
  };
  std::ranges::for_each(Unwritten(keys), add);
  std::vector<std::string_view> names;
  names.reserve(keys.size());
  for (const StoredKey& key : keys) names.emplace_back(key.name);
  ECSM_RETURN_IF_ERROR(store_.Read([&](StoreReader& reader) -> absl::Status {
    ECSM_ASSIGN_OR_RETURN(page.known_since, UsesUnknownUntil(reader.connection(), ""));
    return ForEachLastUse(reader.connection(), names, add);
  }));
  return page;
}

}  // namespace ecsm::server
