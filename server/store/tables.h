// Reading and writing the store's tables on one connection. None of it can open a sealed key.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "store/connection.h"

namespace ecsm::server {

struct KeyRow {
  // Its nonce, which is new at every sealing. The table ecsm_seals lists the one that each row
  // should have, so a row that was removed or put back can be told.
  std::string_view seal() const { return std::string_view(sealed).substr(0, 12); }

  std::string name;
  bool deleted = false;  // It holds a deleted key, or only the version numbers that are spent.
  std::string master_key_id;
  std::string sealed;
  int64_t revision = 0;  // Of the commit that wrote it. Put sets it.
};

// One commit. A revision can come again in a store that went back, but the random stamp cannot.
struct Commit {
  int64_t revision = 0;
  int64_t stamp = 0;

  friend bool operator==(const Commit&, const Commit&) = default;
};

struct StoreHeader {
  size_t format = 0;
  std::string master_key_id;  // The one to seal with. Empty in a new store.
  Commit commit;              // The latest.
  std::string home;           // The birthmark of the tables that it was written to.
  uint32_t number_floor = 0;  // New versions get numbers above this.
  bool scalars_known = true;  // Whether ecsm_scalars has all that were ever here.
  std::string tally;          // A sealed checksum of ecsm_seals.
  // The revision that made up for the store's going back, until every server has confirmed it.
  int64_t unconfirmed_setback = 0;
  // The last revision that destroyed a key, until the copies of its row are wiped.
  int64_t unwiped = 0;
};

// The names from `first` up to but not including `end`, in byte order. Names are printable ASCII.
struct NameRange {
  static NameRange WithPrefix(const std::string& prefix) { return {prefix, prefix + '\x7f'}; }
  // With the rows of what was deleted under the name, which add '#' and a number to it.
  static NameRange Only(const std::string& name) { return {name, name + '$'}; }
  // The part of this range that follows `name`.
  NameRange After(const std::string& name) const { return {std::max(first, name + ' '), end}; }

  std::string first;
  std::string end;
};

// Lets rows be found without opening them. The sealed key has the last word.
struct IndexEntry {
  std::string tag;
  int64_t value = 0;
};

struct HistoryEntry {
  int64_t number = 0;  // Counts a name's entries from 1. Append sets it.
  int64_t time = 0;    // Seconds since 1970.
  std::string operation;
  uint32_t version = 0;
  std::string identity = {};
  std::string peer = {};
  std::string request_id = {};
  std::string request = {};  // What was asked under that id.
};

class StoreReader {
 public:
  using Rows = absl::StatusOr<std::vector<KeyRow>>;
  using History = absl::StatusOr<std::vector<HistoryEntry>>;

  explicit StoreReader(Connection& connection) : connection_(connection) {}

  Connection& connection() { return connection_; }

  // These work on every format.
  absl::StatusOr<StoreHeader> Header();
  absl::StatusOr<bool> IsEmpty();
  absl::StatusOr<std::optional<KeyRow>> Get(std::string_view name);
  Rows ListLive(const NameRange& range, size_t limit);
  Rows ListAll(const NameRange& range, size_t limit);
  // In no order. `visit` must not use the store.
  absl::Status ForEachRow(absl::FunctionRef<absl::Status(const KeyRow&)> visit);

  // The rows that have all of one or more tags.
  Rows ListIndexed(const std::vector<std::string>& tags, const NameRange& range, size_t limit);
  absl::StatusOr<std::optional<int64_t>> Lowest(std::string_view tag);
  // The names of rows whose entry has at most this value, the lowest first.
  absl::StatusOr<std::vector<std::string>> Due(std::string_view tag, int64_t value, size_t limit);

  absl::StatusOr<std::optional<std::string>> ListedSeal(std::string_view name);
  absl::Status ForEachListedSeal(absl::FunctionRef<void(std::string_view, std::string_view)> visit);
  struct Unlisted {
    std::string name;
    bool has_row;
  };
  // The names whose row and listed seal differ, or that have only one of the two.
  absl::StatusOr<std::vector<Unlisted>> Disagreements();

  enum class Descent : uint8_t { kFollows, kWentBack, kTooLongAgo };
  // Whether `earlier` is among the commits that led to `latest`.
  absl::StatusOr<Descent> Trace(const Commit& earlier, const Commit& latest);
  struct Written {
    std::string name;
    std::string seal;
  };
  // Up to `limit` rows that were written after `revision`.
  absl::StatusOr<std::vector<Written>> ChangedSince(int64_t revision, size_t limit);

  History HistoryAfter(std::string_view name, int64_t number, size_t limit);
  History HistoryOfRequest(std::string_view name, std::string_view request_id);
  // The highest version that the history shows being made under this name, or 0.
  absl::StatusOr<uint32_t> LastVersionMade(std::string_view name);

  absl::StatusOr<std::vector<int>> CurvesOfScalar(std::string_view digest);

 protected:
  Connection& connection_;
};

// Within Store::Write.
class StoreWriter : public StoreReader {
 public:
  // Starts the commit that follows the header's.
  StoreWriter(Connection& connection, StoreHeader header);

  // What is set here is written with the commit. Its revision may be raised before the first Put.
  StoreHeader& header() { return header_; }
  absl::Status Finish();

  // Both replace the name's index entries, and leave its listed seal alone.
  absl::Status Put(const KeyRow& row, std::span<const IndexEntry> index);
  absl::Status Remove(std::string_view name);
  absl::Status RemoveIndexEntry(std::string_view name, std::string_view tag);
  BulkInsert AddIndexEntries() { return {connection_, "ecsm_index", "name, tag, value", "ttn"}; }

  absl::Status SetListedSeal(std::string_view name, std::optional<std::string_view> seal);
  // Lists the seal of every row as it is, and no others.
  absl::Status ListEverySeal();

  absl::Status Append(std::string_view name, const HistoryEntry& entry);

  absl::Status AddScalar(std::string_view digest, int curve);
  // For many scalars, none of which is there yet. A row is a digest and a curve.
  BulkInsert AddScalars() { return {connection_, "ecsm_scalars", "digest, curve", "bn"}; }

  // Whether the store is not the one that was last written to, but a copy or an earlier state.
  bool went_back = false;
  // Set it to roll back, if there turns out to be nothing to write.
  bool needless = false;

 private:
  absl::Status SetIndex(std::string_view name, std::span<const IndexEntry> index);

  StoreHeader header_;
};

// Sets the header of a store of any format.
absl::Status WriteHeader(Connection& connection, const StoreHeader& header);

}  // namespace ecsm::server
