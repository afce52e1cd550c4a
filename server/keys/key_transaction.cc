#include "keys/key_transaction.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "keys/rotation.h"
#include "store/uses.h"
#include "support/status_macros.h"

namespace ecsm::server {

std::vector<std::string> TagsOf(const Labels& labels) {
  std::vector<std::string> tags;
  tags.reserve(labels.size());
  for (const auto& [name, value] : labels) tags.push_back("label " + LabelText(name, value));
  return tags;
}

std::vector<IndexEntry> IndexOf(const StoredKey& key) {
  std::vector<IndexEntry> index;
  const auto add = [&index](std::string_view tag, int64_t value = 0) {
    index.push_back({std::string(tag), value});
  };
  if (key.deletion) {
    add(kDeletedTag, key.deletion->purge_time);
    return index;
  }
  if (key.exists() && key.published) add(kPublishedTag);
  int64_t earliest = kThisRevision;
  for (const KeyVersion& version : key.versions) {
    if (version.pending()) earliest = std::min(earliest, version.pending_since);
  }
  if (key.has_pending()) add(kPendingTag, earliest);
  for (const bool held : {false, true}) {
    if (const auto step = FirstStep(key, held)) add(held ? kHeldStepTag : kStepTag, step->due);
  }
  for (const std::string& tag : TagsOf(key.details.labels)) add(tag);
  return index;
}

uint32_t VersionClock(absl::Time time) {
  constexpr absl::Time kStart = absl::FromUnixSeconds(1'735'689'600);  // 2025. It lasts to 2055.
  return static_cast<uint32_t>(
      std::clamp<int64_t>((time - kStart) / absl::Milliseconds(250), 0, 3'800'000'000));
}

absl::Status Disagreement(const std::string& row_name, bool has_row) {
  return Damage(row_name, has_row ? "is not as it was last written: an older row was put back"
                                  : "was removed from the store");
}

KeyTransaction::KeyTransaction(StoreWriter& writer, const Sealer& sealer)
    : writer_(writer),
      sealer_(sealer),
      now_(absl::ToUnixMillis(absl::Now())),
      tally_(Tally::Open(sealer, writer.header())) {}

absl::Status KeyTransaction::Run(StoreWriter& writer, const Sealer& sealer,
                                 absl::FunctionRef<absl::Status(KeyTransaction&)> body) {
  KeyTransaction self(writer, sealer);
  if (writer.went_back) self.AllowForLostChanges();
  ECSM_RETURN_IF_ERROR(body(self));
  if (self.lost_changes_)
    ECSM_RETURN_IF_ERROR(MarkUsesUnknown(writer.connection(), "", self.now()));
  if (self.destroyed_keys) writer.header().unwiped = writer.header().commit.revision;
  return self.tally_.ok() ? self.tally_->SealInto(sealer, writer.header()) : absl::OkStatus();
}

absl::StatusOr<KeyTransaction::Found> KeyTransaction::Find(const std::string& row_name) {
  ECSM_ASSIGN_OR_RETURN(const std::optional<KeyRow> row, writer_.Get(row_name));
  ECSM_ASSIGN_OR_RETURN(const std::optional<std::string> listed, writer_.ListedSeal(row_name));
  Found found;
  found.key.name = row_name;
  if (row) {
    ECSM_ASSIGN_OR_RETURN(found.key, sealer_.Open(*row));
  }
  if (row ? listed != row->seal() : listed.has_value()) {
    found.fault = Disagreement(row_name, row.has_value());
  }
  return found;
}

absl::StatusOr<StoredKey> KeyTransaction::Get(const std::string& row_name) {
  ECSM_ASSIGN_OR_RETURN(Found found, Find(row_name));
  ECSM_RETURN_IF_ERROR(found.fault);
  return std::move(found.key);
}

absl::Status KeyTransaction::PutUnlisted(StoredKey& key) {
  key.revision = writer_.header().commit.revision;
  for (KeyVersion& version : key.versions) {
    version.pending_since = std::min(version.pending_since, key.revision);
    if (version.retired == kThisMoment) version.retired = now_;
  }
  if (key.schedule && key.schedule->since == kThisMoment) key.schedule->since = now_;
  if (key.deletion && key.deletion->revision == kThisRevision) {
    key.deletion->revision = key.revision;
  }
  ECSM_ASSIGN_OR_RETURN(const KeyRow row, sealer_.Seal(key, writer_.header().master_key_id));
  key.seal = row.seal();
  return writer_.Put(row, IndexOf(key));
}

absl::Status KeyTransaction::Put(StoredKey& key) {
  ECSM_RETURN_IF_ERROR(PutUnlisted(key));
  return List(RowName(key), key.seal);
}

absl::Status KeyTransaction::Remove(const std::string& row_name) {
  ECSM_RETURN_IF_ERROR(writer_.Remove(row_name));
  return List(row_name, std::nullopt);
}

absl::Status KeyTransaction::List(const std::string& row_name,
                                  std::optional<std::string_view> seal) {
  ECSM_ASSIGN_OR_RETURN(const std::optional<std::string> old, writer_.ListedSeal(row_name));
  if (!absl::IsDataLoss(tally_.status())) ECSM_RETURN_IF_ERROR(tally_.status());
  if (tally_.ok() && old) tally_->Toggle(row_name, *old);
  if (tally_.ok() && seal) tally_->Toggle(row_name, *seal);
  return writer_.SetListedSeal(row_name, seal);
}

absl::Status KeyTransaction::ListEveryRow() {
  ECSM_RETURN_IF_ERROR(writer_.ListEverySeal());
  tally_ = Tally::Count(writer_);
  return tally_.status();
}

void KeyTransaction::AllowForLostChanges() {
  constexpr uint32_t kLeapWithoutClock = 100'000;
  StoreHeader& header = writer_.header();
  lost_changes_ = true;
  header.scalars_known = false;
  header.unconfirmed_setback = header.commit.revision;
  const uint32_t clock = VersionClock(absl::Now());
  const bool clock_is_sound = clock > 0 && clock >= header.number_floor;
  header.number_floor = clock_is_sound ? clock : header.number_floor + kLeapWithoutClock;
}

}  // namespace ecsm::server
