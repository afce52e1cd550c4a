#include "keys/migration.h"

#include <algorithm>
#include <limits>
#include <map>

#include "store/uses.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

// Only a key's first version can have been imported, and format 1 does not say whether it was.
struct FirstVersion {
  ScalarDigest digest;
  Curve curve;
  bool follows_deleted;  // Its name had earlier versions, on whatever curve.
  int64_t revision;      // It was made no later.
  int64_t created;

  friend auto operator<=>(const FirstVersion&, const FirstVersion&) = default;
};

// From when on a curve may have lost a first version. A row's revision is that of its last change,
// which can be long after the loss, so the time of its oldest version counts too.
struct EarliestLoss {
  int64_t revision = std::numeric_limits<int64_t>::max();
  int64_t time = std::numeric_limits<int64_t>::max();
};

struct Inventory {
  void Add(const absl::StatusOr<StoredKey>& key) {
    if (!key.ok() || key->versions.size() != key->last_number) complete = false;
    if (!key.ok()) return;
    if (key->exists() && key->published) published.push_back(key->name);
    if (!CouldShareNonces(*key)) return;
    if (key->exists()) {
      const KeyVersion& first = key->versions.front();
      firsts.push_back(
          {DigestOf(first), key->curve, first.number > 1, key->revision, first.created});
      if (first.number == 1) return;
    }
    EarliestLoss& loss = losses[key->curve];
    loss.revision = std::min(loss.revision, key->revision);
    if (key->exists()) loss.time = std::min(loss.time, key->versions.front().created);
  }

  // Whether it may be a scalar that was deleted on one curve and imported again on another.
  bool MayHaveMoved(const FirstVersion& version) const {
    return version.follows_deleted || std::ranges::any_of(losses, [&](const auto& entry) {
             const auto& [curve, loss] = entry;
             return AreTwins(curve, version.curve) &&
                    (loss.revision < version.revision || loss.time < version.created);
           });
  }

  // The scalars that are on two curves, or may have been. `firsts` is sorted.
  std::set<ScalarDigest> Twins() const {
    std::set<ScalarDigest> twins;
    for (const FirstVersion* previous = nullptr; const FirstVersion& version : firsts) {
      const bool on_two_curves = previous != nullptr && previous->digest == version.digest &&
                                 previous->curve != version.curve;
      if (on_two_curves || MayHaveMoved(version)) twins.insert(version.digest);
      previous = &version;
    }
    return twins;
  }

  bool complete = true;  // Whether every scalar that was ever here still is.
  std::vector<std::string> published;
  std::vector<FirstVersion> firsts;
  std::map<Curve, EarliestLoss> losses;
};

absl::StatusOr<Inventory> TakeInventory(StoreReader& reader, const Sealer& sealer) {
  Inventory inventory;
  ECSM_RETURN_IF_ERROR(reader.ForEachRow([&](const KeyRow& row) {
    inventory.Add(sealer.Open(row));
    return absl::OkStatus();
  }));
  std::ranges::sort(inventory.firsts);
  return inventory;
}

SqlRow ScalarRow(const ScalarDigest& digest, int curve) {
  return {std::string(AsText(digest)), std::to_string(curve)};
}

}  // namespace

absl::Status AdoptFormat1Keys(KeyTransaction& transaction) {
  StoreWriter& writer = transaction.writer();
  ECSM_ASSIGN_OR_RETURN(Inventory inventory, TakeInventory(writer, transaction.sealer()));
  ECSM_RETURN_IF_ERROR(transaction.ListEveryRow());
  if (!inventory.complete) writer.header().scalars_known = false;
  ECSM_RETURN_IF_ERROR(MarkUsesUnknown(writer.connection(), "", transaction.now()));

  BulkInsert index = writer.AddIndexEntries();
  for (std::string& name : inventory.published) {
    ECSM_RETURN_IF_ERROR(index.Add({std::move(name), std::string(kPublishedTag), "0"}));
  }
  ECSM_RETURN_IF_ERROR(index.Finish());

  BulkInsert scalars = writer.AddScalars();
  for (const FirstVersion* previous = nullptr; const FirstVersion& version : inventory.firsts) {
    const bool listed = previous != nullptr && previous->digest == version.digest &&
                        previous->curve == version.curve;
    previous = &version;
    if (listed) continue;
    ECSM_RETURN_IF_ERROR(scalars.Add(ScalarRow(version.digest, static_cast<int>(version.curve))));
  }
  // So that they stay apart when they are imported or restored again.
  const std::set<ScalarDigest> twins = inventory.Twins();
  for (const ScalarDigest& digest : twins) {
    ECSM_RETURN_IF_ERROR(scalars.Add(ScalarRow(digest, kSomeOtherCurve)));
  }
  ECSM_RETURN_IF_ERROR(scalars.Finish());
  return SeparateTwins(transaction, twins);
}

absl::StatusOr<std::set<ScalarDigest>> TwinsInFormat1(StoreReader& reader, const Sealer& sealer) {
  ECSM_ASSIGN_OR_RETURN(const Inventory inventory, TakeInventory(reader, sealer));
  return inventory.Twins();
}

}  // namespace ecsm::server
