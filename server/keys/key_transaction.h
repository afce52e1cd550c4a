// One write to the store, in terms of keys. It keeps the index, the list of seals and its tally in
// step with the rows.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "keys/sealer.h"
#include "keys/tally.h"

namespace ecsm::server {

// The tags of the store's index, and what their values are.
inline constexpr std::string_view kPublishedTag = "published";
inline constexpr std::string_view kPendingTag = "pending";  // The earliest revision awaited.
inline constexpr std::string_view kDeletedTag = "deleted";  // When to purge.
// When the first of a schedule's steps that can be taken is due, and the first that cannot.
inline constexpr std::string_view kStepTag = "step";
inline constexpr std::string_view kHeldStepTag = "held step";
std::vector<std::string> TagsOf(const Labels& labels);
std::vector<IndexEntry> IndexOf(const StoredKey& key);

// Nobody knows which version numbers a store gave out after the backup that it was restored from.
// So it goes on from this clock, which ticks four times a second and which no number outruns.
uint32_t VersionClock(absl::Time time);

class KeyTransaction {
 public:
  // Runs `body`, and prepares the header for the commit.
  static absl::Status Run(StoreWriter& writer, const Sealer& sealer,
                          absl::FunctionRef<absl::Status(KeyTransaction&)> body);

  StoreWriter& writer() { return writer_; }
  const Sealer& sealer() const { return sealer_; }
  int64_t now() const { return now_ / 1000; }  // Seconds since 1970.
  Millis now_in_millis() const { return now_; }

  struct Found {
    StoredKey key;            // Without versions if the name is unused.
    absl::Status fault = {};  // DATA_LOSS if the row was removed, or is not the one last written.
  };
  absl::StatusOr<Found> Find(const std::string& row_name);
  // The same, for a row that has no fault.
  absl::StatusOr<StoredKey> Get(const std::string& row_name);

  absl::Status Put(StoredKey& key);
  // For a row with a fault, which it keeps.
  absl::Status PutUnlisted(StoredKey& key);
  absl::Status Remove(const std::string& row_name);

  // Takes the rows as they now are for the right ones.
  absl::Status ListEveryRow();
  // What was done after the state that the store is in cannot be known.
  void AllowForLostChanges();

  // Set it when no copy of a row that was replaced or removed may stay. See KeyStore::Wipe.
  bool destroyed_keys = false;

 private:
  KeyTransaction(StoreWriter& writer, const Sealer& sealer);

  absl::Status List(const std::string& row_name, std::optional<std::string_view> seal);

  StoreWriter& writer_;
  const Sealer& sealer_;
  const Millis now_;
  bool lost_changes_ = false;
  absl::StatusOr<Tally> tally_;  // A damaged one stays as it is, for check-store to report.
};

// What check-store and refused changes say of a row that the list of seals disagrees with.
absl::Status Disagreement(const std::string& row_name, bool has_row);

}  // namespace ecsm::server
