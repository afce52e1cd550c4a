#include "store/store.h"

#include "absl/strings/numbers.h"
#include "store/schema.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr size_t kPageRows = 256;

KeyRow ToKeyRow(std::vector<std::string>& cells) {
  return {std::move(cells[0]), cells[1] != "0", std::move(cells[2]), std::move(cells[3])};
}

}  // namespace

absl::StatusOr<StoreHeader> StoreReader::Header() {
  ECSM_ASSIGN_OR_RETURN(
      const SqlRows rows,
      connection_.Query("SELECT format, master_key_id, revision FROM ecsm_store", {}));
  StoreHeader header;
  size_t format = 0;
  if (rows.size() != 1 || !absl::SimpleAtoi(rows[0][0], &format) ||
      !absl::SimpleAtoi(rows[0][2], &header.revision)) {
    return absl::DataLossError("key store: the table ecsm_store is damaged");
  }
  if (format != Migrations().size()) {
    return absl::FailedPreconditionError(
        "key store: another version of ecsm has changed its format; upgrade this server");
  }
  header.master_key_id = rows[0][1];
  return header;
}

absl::StatusOr<std::optional<KeyRow>> StoreReader::Get(std::string_view name) {
  ECSM_ASSIGN_OR_RETURN(
      SqlRows rows,
      connection_.Query(
          "SELECT name, deleted, master_key_id, sealed FROM ecsm_keys WHERE name = $1", {name}));
  if (rows.empty()) return std::nullopt;
  return ToKeyRow(rows[0]);
}

absl::StatusOr<std::vector<KeyRow>> StoreReader::List(const NameRange& range, Rows which,
                                                      size_t limit) {
  ECSM_ASSIGN_OR_RETURN(
      SqlRows rows, connection_.Query("SELECT name, deleted, master_key_id, sealed FROM ecsm_keys "
                                      "WHERE name >= $1 AND name < $2 AND (deleted = 0 OR $3 = 1) "
                                      "ORDER BY name LIMIT $4",
                                      {range.first, range.end, int64_t{which == Rows::kAll ? 1 : 0},
                                       static_cast<int64_t>(limit)}));
  std::vector<KeyRow> found;
  for (std::vector<std::string>& cells : rows) found.push_back(ToKeyRow(cells));
  return found;
}

absl::StatusOr<bool> StoreReader::IsEmpty() {
  ECSM_ASSIGN_OR_RETURN(const SqlRows rows,
                        connection_.Query("SELECT 1 FROM ecsm_keys LIMIT 1", {}));
  return rows.empty();
}

absl::Status StoreReader::ForEachPage(
    absl::FunctionRef<absl::Status(const std::vector<KeyRow>&)> visit) {
  NameRange rest = NameRange::WithPrefix("");
  while (true) {
    ECSM_ASSIGN_OR_RETURN(const std::vector<KeyRow> page, List(rest, Rows::kAll, kPageRows));
    if (page.empty()) return absl::OkStatus();
    ECSM_RETURN_IF_ERROR(visit(page));
    rest = rest.After(page.back().name);
  }
}

absl::StatusOr<std::vector<std::string>> StoreReader::ChangedSince(int64_t revision, size_t limit) {
  ECSM_ASSIGN_OR_RETURN(
      SqlRows rows,
      connection_.Query("SELECT name FROM ecsm_keys WHERE revision > $1 ORDER BY revision LIMIT $2",
                        {revision, static_cast<int64_t>(limit)}));
  std::vector<std::string> names;
  for (std::vector<std::string>& cells : rows) names.push_back(std::move(cells[0]));
  return names;
}

absl::Status StoreWriter::SetMasterKeyId(const std::string& id) {
  header_.master_key_id = id;
  return connection_.Execute("UPDATE ecsm_store SET master_key_id = $1", {id});
}

absl::Status StoreWriter::Put(const KeyRow& row) {
  return connection_.Execute(
      "INSERT INTO ecsm_keys (name, deleted, master_key_id, sealed, revision) "
      "VALUES ($1, $2, $3, $4, $5) ON CONFLICT (name) DO UPDATE SET "
      "deleted = $2, master_key_id = $3, sealed = $4, revision = $5",
      {row.name, int64_t{row.deleted ? 1 : 0}, row.master_key_id, Blob{row.sealed},
       header_.revision});
}

absl::StatusOr<std::unique_ptr<Store>> Store::OpenSqlite(const std::filesystem::path& file) {
  if (std::error_code ignored; !std::filesystem::exists(file, ignored)) {
    ECSM_ASSIGN_OR_RETURN(PendingFile empty, PendingFile::Start(file));
    absl::Status made = empty.CommitAsNew();
    if (!made.ok() && !absl::IsAlreadyExists(made)) return made;
  }
  return Open([file] { return ConnectToSqlite(file); });
}

absl::StatusOr<std::unique_ptr<Store>> Store::OpenPostgres(const std::string& url) {
  return Open([url] { return ConnectToPostgres(url); });
}

absl::StatusOr<std::unique_ptr<Store>> Store::Open(Connect connect) {
  std::unique_ptr<Store> store(new Store(std::move(connect)));
  ECSM_RETURN_IF_ERROR(store->WithConnection(
      [](Connection& connection) { return Migrate(connection, Migrations()); }));
  return store;
}

absl::Status Store::Read(absl::FunctionRef<absl::Status(StoreReader&)> body) {
  return WithConnection([&](Connection& connection) {
    StoreReader reader(connection);
    return body(reader);
  });
}

absl::Status Store::ReadSnapshot(absl::FunctionRef<absl::Status(StoreReader&)> body) {
  return WithConnection([&](Connection& connection) {
    ECSM_RETURN_IF_ERROR(connection.BeginSnapshot());
    StoreReader reader(connection);
    ECSM_RETURN_IF_ERROR(body(reader));
    return connection.Execute("COMMIT");
  });
}

absl::Status Store::Write(absl::FunctionRef<absl::Status(StoreWriter&)> body) {
  absl::Status outcome;
  const absl::Status transaction = WithConnection([&](Connection& connection) -> absl::Status {
    ECSM_RETURN_IF_ERROR(connection.BeginWrite());
    ECSM_RETURN_IF_ERROR(connection.Execute("UPDATE ecsm_store SET revision = revision + 1"));
    ECSM_ASSIGN_OR_RETURN(StoreHeader header, StoreReader(connection).Header());
    StoreWriter writer(connection, std::move(header));
    outcome = body(writer);
    if (absl::IsUnavailable(outcome)) return outcome;
    // A refusal, such as a name in use, leaves a connection that is worth keeping.
    return connection.Execute(outcome.ok() ? "COMMIT" : "ROLLBACK");
  });
  return outcome.ok() ? transaction : outcome;
}

absl::Status Store::WithConnection(absl::FunctionRef<absl::Status(Connection&)> use) {
  std::unique_ptr<Connection> connection;
  {
    const std::lock_guard lock(mu_);
    while (!connection && !idle_.empty()) {
      if (idle_.back()->StillOpen()) connection = std::move(idle_.back());
      idle_.pop_back();
    }
  }
  if (!connection) {
    ECSM_ASSIGN_OR_RETURN(connection, connect_());
  }
  const absl::Status status = use(*connection);

  const std::lock_guard lock(mu_);
  if (status.ok()) idle_.push_back(std::move(connection));
  // What cut this one off without a word has probably cut off the others.
  if (absl::IsUnavailable(status)) idle_.clear();
  return status;
}

}  // namespace ecsm::server
