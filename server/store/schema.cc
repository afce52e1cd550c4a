#include "store/schema.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

struct Step {
  size_t format;  // That it leads to.
  const char* sql;
};

// {name} is text that sorts by bytes, and {keyed} ends a table that is stored by its primary key.
// Released steps never change: add more.
constexpr auto kSteps = std::to_array<Step>({
    {1,
     "CREATE TABLE ecsm_store (format BIGINT NOT NULL, master_key_id TEXT NOT NULL, "
     "revision BIGINT NOT NULL)"},
    {1, "INSERT INTO ecsm_store VALUES (0, '', 0)"},
    {1,
     "CREATE TABLE ecsm_keys (name {name} PRIMARY KEY, deleted BIGINT NOT NULL, "
     "master_key_id TEXT NOT NULL, sealed BYTEA NOT NULL, revision BIGINT NOT NULL)"},
    {1, "CREATE INDEX ecsm_keys_by_revision ON ecsm_keys (revision)"},

    {2, "ALTER TABLE ecsm_store ADD COLUMN stamp BIGINT NOT NULL DEFAULT 0"},
    {2, "ALTER TABLE ecsm_store ADD COLUMN home TEXT NOT NULL DEFAULT ''"},
    {2, "ALTER TABLE ecsm_store ADD COLUMN number_floor BIGINT NOT NULL DEFAULT 0"},
    {2, "ALTER TABLE ecsm_store ADD COLUMN scalars_known BIGINT NOT NULL DEFAULT 1"},
    {2, "ALTER TABLE ecsm_store ADD COLUMN tally BYTEA"},
    {2, "ALTER TABLE ecsm_store ADD COLUMN unconfirmed_setback BIGINT NOT NULL DEFAULT 0"},
    {2, "ALTER TABLE ecsm_store ADD COLUMN unwiped BIGINT NOT NULL DEFAULT 0"},
    {2, "CREATE TABLE ecsm_commits (revision BIGINT PRIMARY KEY, stamp BIGINT NOT NULL){keyed}"},
    {2, "CREATE TABLE ecsm_seals (name {name} PRIMARY KEY, seal BYTEA NOT NULL){keyed}"},
    {2,
     "CREATE TABLE ecsm_index (name {name} NOT NULL, tag {name} NOT NULL, value BIGINT NOT NULL, "
     "PRIMARY KEY (tag, name)){keyed}"},
    {2, "CREATE INDEX ecsm_index_by_name ON ecsm_index (name)"},
    {2, "CREATE INDEX ecsm_index_by_value ON ecsm_index (tag, value)"},
    {2,
     "CREATE TABLE ecsm_history (name {name} NOT NULL, number BIGINT NOT NULL, "
     "time BIGINT NOT NULL, operation TEXT NOT NULL, version BIGINT NOT NULL, "
     "identity TEXT NOT NULL, peer TEXT NOT NULL, request_id TEXT NOT NULL, "
     "request TEXT NOT NULL, PRIMARY KEY (name, number)){keyed}"},
    {2,
     "CREATE INDEX ecsm_history_by_request ON ecsm_history (name, request_id) "
     "WHERE request_id <> ''"},
    {2,
     "CREATE TABLE ecsm_scalars (digest BYTEA NOT NULL, curve BIGINT NOT NULL, "
     "PRIMARY KEY (digest, curve)){keyed}"},
    {2,
     "CREATE TABLE ecsm_uses (name {name} NOT NULL, version BIGINT NOT NULL, "
     "identity BYTEA NOT NULL, time BIGINT NOT NULL, PRIMARY KEY (name, version, "
     "identity)){keyed}"},
    {2,
     "CREATE TABLE ecsm_servers (server TEXT PRIMARY KEY, confirmed BIGINT NOT NULL, "
     "expires BIGINT NOT NULL, length BIGINT NOT NULL, master_keys TEXT NOT NULL, "
     "home TEXT NOT NULL){keyed}"},
});

struct CopiedTable {
  size_t since;  // The first format that has it.
  bool about_keys;
  const char* name;
  const char* columns;
  const char* types;  // As for BulkInsert.
};

constexpr auto kCopiedTables = std::to_array<CopiedTable>({
    {1, true, "ecsm_keys", "name, deleted, master_key_id, sealed, revision", "tntbn"},
    {2, true, "ecsm_index", "name, tag, value", "ttn"},
    {2, true, "ecsm_history",
     "name, number, time, operation, version, identity, peer, request_id, request", "tnntntttt"},
    {2, true, "ecsm_scalars", "digest, curve", "bn"},
    {2, true, "ecsm_uses", "name, version, identity, time", "tnbn"},
    {2, false, "ecsm_seals", "name, seal", "tb"},
    {2, false, "ecsm_commits", "revision, stamp", "nn"},
});

}  // namespace

absl::StatusOr<size_t> ReadFormat(Connection& connection) {
  ECSM_ASSIGN_OR_RETURN(const bool exists, connection.HasTable("ecsm_store"));
  if (!exists) return 0;
  ECSM_ASSIGN_OR_RETURN(const SqlRows rows, connection.Query("SELECT format FROM ecsm_store"));
  if (rows.size() != 1 || NumberIn(rows[0][0]) < 1) {
    return absl::DataLossError("key store: the table ecsm_store is damaged");
  }
  const auto format = static_cast<size_t>(NumberIn(rows[0][0]));
  if (format <= kStoreFormat) return format;
  return absl::FailedPreconditionError(absl::StrCat("key store: it has format ", format,
                                                    ", from a newer ecsm; this one reads up to ",
                                                    kStoreFormat, ", and has left it untouched"));
}

absl::Status Migrate(Connection& connection, size_t from, size_t to) {
  const bool sqlite = connection.dialect() == Dialect::kSqlite;
  for (const Step& step : kSteps) {
    if (step.format <= from || step.format > to) continue;
    ECSM_RETURN_IF_ERROR(connection.Execute(
        absl::StrReplaceAll(step.sql, {{"{name}", sqlite ? "TEXT" : R"(TEXT COLLATE "C")"},
                                       {"{keyed}", sqlite ? " WITHOUT ROWID" : ""}})));
  }
  return connection.Execute("UPDATE ecsm_store SET format = $1", {static_cast<int64_t>(to)});
}

absl::Status CopyTables(Connection& from, size_t format, Connection& to, Copying what) {
  for (const CopiedTable& table : kCopiedTables) {
    if (table.since > format || (what == Copying::kKeysOnly && !table.about_keys)) continue;
    ECSM_RETURN_IF_ERROR(to.Execute(absl::StrCat("DELETE FROM ", table.name)));
    BulkInsert insert(to, table.name, table.columns, table.types);
    ECSM_RETURN_IF_ERROR(from.Scan(absl::StrCat("SELECT ", table.columns, " FROM ", table.name), {},
                                   [&insert](SqlRow& row) { return insert.Add(std::move(row)); }));
    ECSM_RETURN_IF_ERROR(insert.Finish());
  }
  return absl::OkStatus();
}

}  // namespace ecsm::server
