#include "keys/migration.h"

#include <algorithm>
#include <map>

#include "keys/twin_scalars.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

// Only a key's first version can have been imported, and format 1 does not say whether it was.
struct FirstVersion {
  ScalarDigest digest;
  Curve curve;
  bool follows_deleted;  // Its name had earlier versions, on whatever curve.
  int64_t revision;      // It was made no later.

  friend auto operator<=>(const FirstVersion&, const FirstVersion&) = default;
};

struct Inventory {
  void Add(const absl::StatusOr<StoredKey>& key) {
    if (!key.ok() || key->versions.size() != key->last_number) complete = false;
    if (!key.ok()) return;
    if (key->exists() && key->published) published.push_back(key->name);
    if (!CouldShareNonces(*key)) return;
    if (key->exists()) {
      const KeyVersion& first = key->versions.front();
      firsts.push_back({DigestOf(first), key->curve, first.number > 1, key->revision});
    } else {
      int64_t& earliest = first_deletion.try_emplace(key->curve, key->revision).first->second;
      earliest = std::min(earliest, key->revision);
    }
  }

  // Whether it may be a scalar that was deleted on one curve and imported again on another.
  bool MayHaveMoved(const FirstVersion& version) const {
    return version.follows_deleted || std::ranges::any_of(first_deletion, [&](const auto& entry) {
             return AreTwins(entry.first, version.curve) && entry.second < version.revision;
           });
  }

  bool complete = true;  // Whether every scalar that was ever here still is.
  std::vector<std::string> published;
  std::vector<FirstVersion> firsts;
  std::map<Curve, int64_t> first_deletion;  // Its revision.
};

}  // namespace

absl::Status AdoptFormat1Keys(KeyTransaction& transaction) {
  StoreWriter& writer = transaction.writer();
  Inventory inventory;
  ECSM_RETURN_IF_ERROR(writer.ForEachRow([&](const KeyRow& row) {
    inventory.Add(transaction.sealer().Open(row));
    return absl::OkStatus();
  }));
  ECSM_RETURN_IF_ERROR(transaction.ListEveryRow());
  if (!inventory.complete) writer.header().scalars_known = false;

  BulkInsert index = writer.AddIndexEntries();
  for (std::string& name : inventory.published) {
    ECSM_RETURN_IF_ERROR(index.Add({std::move(name), std::string(kPublishedTag), "0"}));
  }
  ECSM_RETURN_IF_ERROR(index.Finish());

  std::ranges::sort(inventory.firsts);
  std::set<ScalarDigest> shared;
  BulkInsert scalars = writer.AddScalars();
  const FirstVersion* previous = nullptr;
  for (const FirstVersion& version : inventory.firsts) {
    const bool same_scalar = previous != nullptr && previous->digest == version.digest;
    const bool same_curve = same_scalar && previous->curve == version.curve;
    previous = &version;
    if ((same_scalar && !same_curve) || inventory.MayHaveMoved(version)) {
      shared.insert(version.digest);
    }
    if (same_curve) continue;
    ECSM_RETURN_IF_ERROR(scalars.Add(
        {std::string(AsText(version.digest)), std::to_string(static_cast<int>(version.curve))}));
  }
  ECSM_RETURN_IF_ERROR(scalars.Finish());
  return SeparateTwins(transaction, shared);
}

}  // namespace ecsm::server
