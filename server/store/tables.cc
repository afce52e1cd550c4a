#include "store/tables.h"

#include <random>

#include "absl/strings/str_cat.h"
#include "store/schema.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

// A server that falls further behind than this empties its cache.
constexpr int64_t kCommitsKept = 10'000;

KeyRow ToKeyRow(SqlRow& cells) {
  return {std::move(cells[0]), cells[1] != "0", std::move(cells[2]), std::move(cells[3]),
          NumberIn(cells[4])};
}

HistoryEntry ToHistoryEntry(SqlRow& cells) {
  return {NumberIn(cells[0]),  NumberIn(cells[1]),
          std::move(cells[2]), static_cast<uint32_t>(NumberIn(cells[3])),
          std::move(cells[4]), std::move(cells[5]),
          std::move(cells[6]), std::move(cells[7])};
}

std::string ToName(SqlRow& cells) { return std::move(cells[0]); }

template <typename Convert>
absl::StatusOr<std::vector<std::invoke_result_t<Convert, SqlRow&>>> Each(
    absl::StatusOr<SqlRows> rows, Convert convert) {
  if (!rows.ok()) return rows.status();
  std::vector<std::invoke_result_t<Convert, SqlRow&>> converted;
  for (SqlRow& cells : *rows) converted.push_back(convert(cells));
  return converted;
}

template <typename T>
absl::StatusOr<std::optional<T>> First(absl::StatusOr<std::vector<T>> all) {
  if (!all.ok()) return all.status();
  return all->empty() ? std::nullopt : std::optional<T>(std::move(all->front()));
}

std::string SelectKeys(const char* rest) {
  return std::string("SELECT name, deleted, master_key_id, sealed, revision FROM ") + rest;
}

std::string SelectHistory(const char* rest) {
  return std::string(
             "SELECT number, time, operation, version, identity, peer, request_id, request "
             "FROM ecsm_history WHERE name = $1 AND ") +
         rest;
}

int64_t Limit(size_t limit) { return static_cast<int64_t>(limit); }

}  // namespace

absl::StatusOr<StoreHeader> StoreReader::Header() {
  ECSM_ASSIGN_OR_RETURN(SqlRows rows, connection_.Query("SELECT * FROM ecsm_store"));
  StoreHeader header;
  if (rows.size() == 1) header.format = NumberIn(rows[0][0]);
  if (header.format > kStoreFormat) {
    return absl::FailedPreconditionError(
        "key store: another version of ecsm has changed its format; upgrade this server");
  }
  if (header.format == 0 || rows[0].size() < (header.format == 1 ? 3 : 10)) {
    return absl::DataLossError("key store: the table ecsm_store is damaged");
  }
  SqlRow& cells = rows[0];
  header.master_key_id = std::move(cells[1]);
  header.commit.revision = NumberIn(cells[2]);
  if (header.format == 1) return header;
  header.commit.stamp = NumberIn(cells[3]);
  header.home = std::move(cells[4]);
  header.number_floor = NumberIn(cells[5]);
  header.scalars_known = cells[6] == "1";
  header.tally = std::move(cells[7]);
  header.unconfirmed_setback = NumberIn(cells[8]);
  header.unwiped = NumberIn(cells[9]);
  return header;
}

absl::Status WriteHeader(Connection& connection, const StoreHeader& header) {
  if (header.format == 1) {
    return connection.Execute("UPDATE ecsm_store SET master_key_id = $1, revision = $2",
                              {header.master_key_id, header.commit.revision});
  }
  return connection.Execute(
      "UPDATE ecsm_store SET master_key_id = $1, revision = $2, stamp = $3, home = $4, "
      "number_floor = $5, scalars_known = $6, tally = $7, unconfirmed_setback = $8, unwiped = $9",
      {header.master_key_id, header.commit.revision, header.commit.stamp, header.home,
       int64_t{header.number_floor}, int64_t{header.scalars_known ? 1 : 0}, Blob{header.tally},
       header.unconfirmed_setback, header.unwiped});
}

absl::StatusOr<bool> StoreReader::IsEmpty() {
  ECSM_ASSIGN_OR_RETURN(const SqlRows rows, connection_.Query("SELECT 1 FROM ecsm_keys LIMIT 1"));
  return rows.empty();
}

absl::StatusOr<std::optional<KeyRow>> StoreReader::Get(std::string_view name) {
  return First(Each(connection_.Query(SelectKeys("ecsm_keys WHERE name = $1"), {name}), ToKeyRow));
}

StoreReader::Rows StoreReader::ListLive(const NameRange& range, size_t limit) {
  const std::string sql =
      SelectKeys("ecsm_keys WHERE name >= $1 AND name < $2 AND deleted = 0 ORDER BY name LIMIT $3");
  return Each(connection_.Query(sql, {range.first, range.end, Limit(limit)}), ToKeyRow);
}

StoreReader::Rows StoreReader::ListAll(const NameRange& range, size_t limit) {
  const std::string sql =
      SelectKeys("ecsm_keys WHERE name >= $1 AND name < $2 ORDER BY name LIMIT $3");
  return Each(connection_.Query(sql, {range.first, range.end, Limit(limit)}), ToKeyRow);
}

absl::Status StoreReader::ForEachRow(absl::FunctionRef<absl::Status(const KeyRow&)> visit) {
  return connection_.Scan(SelectKeys("ecsm_keys"), {},
                          [&](SqlRow& cells) { return visit(ToKeyRow(cells)); });
}

StoreReader::Rows StoreReader::ListIndexed(const std::vector<std::string>& tags,
                                           const NameRange& range, size_t limit) {
  // The index is read first, so the time says nothing of the rows that are not in it.
  std::string sql = SelectKeys(
      "ecsm_keys WHERE name IN (SELECT name FROM ecsm_index i WHERE name >= $1 AND name < $2 AND "
      "tag = $4");
  std::vector<SqlArgument> arguments = {range.first, range.end, Limit(limit), tags.front()};
  for (const std::string& tag : std::span(tags).subspan(1)) {
    arguments.emplace_back(tag);
    absl::StrAppend(&sql, " AND EXISTS (SELECT 1 FROM ecsm_index WHERE name = i.name AND tag = $",
                    arguments.size(), ")");
  }
  sql += " ORDER BY name LIMIT $3) ORDER BY name";
  return Each(connection_.Query(sql, arguments), ToKeyRow);
}

absl::StatusOr<std::optional<int64_t>> StoreReader::Lowest(std::string_view tag) {
  return First(
      Each(connection_.Query("SELECT value FROM ecsm_index WHERE tag = $1 ORDER BY value LIMIT 1",
                             {tag}),
           [](SqlRow& cells) { return NumberIn(cells[0]); }));
}

absl::StatusOr<std::vector<std::string>> StoreReader::Due(std::string_view tag, int64_t value,
                                                          size_t limit) {
  return Each(connection_.Query("SELECT name FROM ecsm_index WHERE tag = $1 AND value <= $2 "
                                "ORDER BY value LIMIT $3",
                                {tag, value, Limit(limit)}),
              ToName);
}

absl::StatusOr<std::optional<std::string>> StoreReader::ListedSeal(std::string_view name) {
  return First(
      Each(connection_.Query("SELECT seal FROM ecsm_seals WHERE name = $1", {name}), ToName));
}

absl::Status StoreReader::ForEachListedSeal(
    absl::FunctionRef<void(std::string_view, std::string_view)> visit) {
  return connection_.Scan("SELECT name, seal FROM ecsm_seals", {}, [&](SqlRow& cells) {
    visit(cells[0], cells[1]);
    return absl::OkStatus();
  });
}

absl::StatusOr<std::vector<StoreReader::Unlisted>> StoreReader::Disagreements() {
  return Each(connection_.Query(
                  "SELECT k.name, 1 FROM ecsm_keys k LEFT JOIN ecsm_seals s ON s.name = k.name "
                  "WHERE s.name IS NULL OR s.seal <> substr(k.sealed, 1, 12) UNION ALL "
                  "SELECT s.name, 0 FROM ecsm_seals s LEFT JOIN ecsm_keys k ON k.name = s.name "
                  "WHERE k.name IS NULL"),
              [](SqlRow& cells) { return Unlisted{std::move(cells[0]), cells[1] == "1"}; });
}

absl::StatusOr<StoreReader::Descent> StoreReader::Trace(const Commit& earlier,
                                                        const Commit& latest) {
  if (earlier == latest) return Descent::kFollows;
  ECSM_ASSIGN_OR_RETURN(
      const SqlRows rows,
      connection_.Query("SELECT 1 FROM ecsm_commits WHERE revision = $1 AND stamp = $2",
                        {earlier.revision, earlier.stamp}));
  if (!rows.empty()) return Descent::kFollows;
  ECSM_ASSIGN_OR_RETURN(const SqlRows oldest,
                        connection_.Query("SELECT min(revision) FROM ecsm_commits"));
  const bool pruned = earlier.revision < NumberIn(oldest.at(0).at(0));
  return pruned ? Descent::kTooLongAgo : Descent::kWentBack;
}

absl::StatusOr<std::vector<StoreReader::Written>> StoreReader::ChangedSince(int64_t revision,
                                                                            size_t limit) {
  return Each(
      connection_.Query("SELECT name, substr(sealed, 1, 12) FROM ecsm_keys WHERE revision > $1 "
                        "ORDER BY revision LIMIT $2",
                        {revision, Limit(limit)}),
      [](SqlRow& cells) { return Written{std::move(cells[0]), std::move(cells[1])}; });
}

StoreReader::History StoreReader::HistoryAfter(std::string_view name, int64_t number,
                                               size_t limit) {
  return Each(connection_.Query(SelectHistory("number > $2 ORDER BY number LIMIT $3"),
                                {name, number, Limit(limit)}),
              ToHistoryEntry);
}

StoreReader::History StoreReader::HistoryOfRequest(std::string_view name,
                                                   std::string_view request_id) {
  // The second condition lets the partial index serve.
  return Each(
      connection_.Query(SelectHistory("request_id = $2 AND request_id <> ''"), {name, request_id}),
      ToHistoryEntry);
}

absl::StatusOr<uint32_t> StoreReader::LastVersionMade(std::string_view name) {
  ECSM_ASSIGN_OR_RETURN(const SqlRows rows,
                        connection_.Query("SELECT max(version) FROM ecsm_history WHERE name = $1 "
                                          "AND operation IN ('create', 'import', 'rotate')",
                                          {name}));
  return static_cast<uint32_t>(NumberIn(rows.at(0).at(0)));
}

absl::StatusOr<std::vector<int>> StoreReader::CurvesOfScalar(std::string_view digest) {
  return Each(connection_.Query("SELECT curve FROM ecsm_scalars WHERE digest = $1", {Blob{digest}}),
              [](SqlRow& cells) { return static_cast<int>(NumberIn(cells[0])); });
}

StoreWriter::StoreWriter(Connection& connection, StoreHeader header)
    : StoreReader(connection), header_(std::move(header)) {
  std::random_device random;
  header_.commit = {header_.commit.revision + 1, std::uniform_int_distribution<int64_t>()(random)};
}

absl::Status StoreWriter::Finish() {
  const Commit& commit = header_.commit;
  ECSM_RETURN_IF_ERROR(WriteHeader(connection_, header_));
  ECSM_RETURN_IF_ERROR(
      connection_.Execute("DELETE FROM ecsm_commits WHERE revision <= $1 OR revision >= $2",
                          {commit.revision - kCommitsKept, commit.revision}));
  ECSM_RETURN_IF_ERROR(connection_.Execute("INSERT INTO ecsm_commits VALUES ($1, $2)",
                                           {commit.revision, commit.stamp}));
  return connection_.CommitWrite(commit.revision);
}

absl::Status StoreWriter::Put(const KeyRow& row, std::span<const IndexEntry> index) {
  ECSM_RETURN_IF_ERROR(
      connection_.Execute("INSERT INTO ecsm_keys (name, deleted, master_key_id, sealed, revision) "
                          "VALUES ($1, $2, $3, $4, $5) ON CONFLICT (name) DO UPDATE SET "
                          "deleted = $2, master_key_id = $3, sealed = $4, revision = $5",
                          {row.name, int64_t{row.deleted ? 1 : 0}, row.master_key_id,
                           Blob{row.sealed}, header_.commit.revision}));
  return SetIndex(row.name, index);
}

absl::Status StoreWriter::Remove(std::string_view name) {
  ECSM_RETURN_IF_ERROR(connection_.Execute("DELETE FROM ecsm_keys WHERE name = $1", {name}));
  return SetIndex(name, {});
}

absl::Status StoreWriter::SetIndex(std::string_view name, std::span<const IndexEntry> index) {
  ECSM_RETURN_IF_ERROR(connection_.Execute("DELETE FROM ecsm_index WHERE name = $1", {name}));
  for (const IndexEntry& entry : index) {
    ECSM_RETURN_IF_ERROR(connection_.Execute("INSERT INTO ecsm_index VALUES ($1, $2, $3)",
                                             {name, entry.tag, entry.value}));
  }
  return absl::OkStatus();
}

absl::Status StoreWriter::RemoveIndexEntry(std::string_view name, std::string_view tag) {
  return connection_.Execute("DELETE FROM ecsm_index WHERE name = $1 AND tag = $2", {name, tag});
}

absl::Status StoreWriter::SetListedSeal(std::string_view name,
                                        std::optional<std::string_view> seal) {
  if (!seal) return connection_.Execute("DELETE FROM ecsm_seals WHERE name = $1", {name});
  return connection_.Execute(
      "INSERT INTO ecsm_seals VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET seal = $2",
      {name, Blob{*seal}});
}

absl::Status StoreWriter::ListEverySeal() {
  ECSM_RETURN_IF_ERROR(connection_.Execute("DELETE FROM ecsm_seals"));
  return connection_.Execute(
      "INSERT INTO ecsm_seals SELECT name, substr(sealed, 1, 12) FROM ecsm_keys "
      "WHERE length(sealed) > 0 ORDER BY name");
}

absl::Status StoreWriter::Append(std::string_view name, const HistoryEntry& entry) {
  return connection_.Execute(
      "INSERT INTO ecsm_history VALUES ($1, "
      "(SELECT coalesce(max(number), 0) + 1 FROM ecsm_history WHERE name = $1), "
      "$2, $3, $4, $5, $6, $7, $8)",
      {name, entry.time, entry.operation, int64_t{entry.version}, entry.identity, entry.peer,
       entry.request_id, entry.request});
}

absl::Status StoreWriter::AddScalar(std::string_view digest, int curve) {
  return connection_.Execute("INSERT INTO ecsm_scalars VALUES ($1, $2) ON CONFLICT DO NOTHING",
                             {Blob{digest}, int64_t{curve}});
}

}  // namespace ecsm::server
