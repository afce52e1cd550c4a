// The embedded database.
#include <sqlite3.h>

#include <map>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "store/connection.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr absl::Duration kLockTimeout = absl::Seconds(5);

absl::StatusCode CodeOf(int sqlite_code) {
  switch (sqlite_code) {
    case SQLITE_FULL:
      return absl::StatusCode::kResourceExhausted;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return absl::StatusCode::kDataLoss;
    case SQLITE_BUSY:
    case SQLITE_CANTOPEN:
    case SQLITE_IOERR:
    case SQLITE_READONLY:
      return absl::StatusCode::kUnavailable;
    default:
      return absl::StatusCode::kInternal;
  }
}

int Bind(sqlite3_stmt* statement, int index, const SqlArgument& argument) {
  if (const auto* number = std::get_if<int64_t>(&argument)) {
    return sqlite3_bind_int64(statement, index, *number);
  }
  // A null pointer would bind NULL.
  const auto data = [](std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); };
  if (const auto* blob = std::get_if<Blob>(&argument)) {
    return sqlite3_bind_blob64(statement, index, data(blob->bytes), blob->bytes.size(), nullptr);
  }
  const auto text = std::get<std::string_view>(argument);
  return sqlite3_bind_text64(statement, index, data(text), text.size(), nullptr, SQLITE_UTF8);
}

class SqliteConnection final : public Connection {
 public:
  ~SqliteConnection() override {
    for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
    sqlite3_close(database_);
  }

  absl::Status Open(const std::filesystem::path& file) {
    if (sqlite3_open_v2(std::filesystem::absolute(file).c_str(), &database_,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr) != SQLITE_OK) {
      return LastError();
    }
    sqlite3_busy_timeout(database_, static_cast<int>(absl::ToInt64Milliseconds(kLockTimeout)));
    ECSM_RETURN_IF_ERROR(Execute("PRAGMA synchronous = FULL"));
    return Execute("PRAGMA secure_delete = ON");
  }

  absl::StatusOr<SqlRows> Query(const std::string& sql,
                                std::initializer_list<SqlArgument> arguments) override {
    sqlite3_stmt*& statement = statements_[sql];
    if (statement == nullptr &&
        sqlite3_prepare_v2(database_, absl::StrReplaceAll(sql, {{"$", "?"}}).c_str(), -1,
                           &statement, nullptr) != SQLITE_OK) {
      return LastError();
    }
    const absl::Cleanup reset = [statement] { sqlite3_reset(statement); };
    for (int index = 1; const SqlArgument& argument : arguments) {
      if (Bind(statement, index++, argument) != SQLITE_OK) return LastError();
    }

    SqlRows rows;
    int step = 0;
    while ((step = sqlite3_step(statement)) == SQLITE_ROW) {
      std::vector<std::string>& row = rows.emplace_back(sqlite3_column_count(statement));
      for (int i = 0; std::string& cell : row) {
        const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, i));
        if (bytes != nullptr) cell.assign(bytes, sqlite3_column_bytes(statement, i));
        ++i;
      }
    }
    if (step != SQLITE_DONE) return LastError();
    return rows;
  }

  absl::Status BeginSnapshot() override { return Execute("BEGIN"); }

  absl::Status BeginWrite() override {
    // With a write-ahead log, readers never wait for a writer. It is turned on here, so that a
    // database that is only looked at stays as it was. SQLite does not wait for this one lock.
    const absl::Time deadline = absl::Now() + kLockTimeout;
    while (true) {
      absl::Status status = Execute("PRAGMA journal_mode = WAL");
      if (status.ok()) return Execute("BEGIN IMMEDIATE");
      if (sqlite3_errcode(database_) != SQLITE_BUSY || absl::Now() > deadline) return status;
      absl::SleepFor(absl::Milliseconds(5));
    }
  }

  absl::StatusOr<bool> HasTable(std::string_view name) override {
    ECSM_ASSIGN_OR_RETURN(const SqlRows rows,
                          Query("SELECT 1 FROM sqlite_master WHERE name = $1", {name}));
    return !rows.empty();
  }

  std::string_view ByteOrderedText() const override { return "TEXT"; }
  bool StillOpen() override { return true; }

 private:
  absl::Status LastError() const {
    return {CodeOf(sqlite3_errcode(database_)),
            absl::StrCat("key store: ", sqlite3_errmsg(database_))};
  }

  sqlite3* database_ = nullptr;
  std::map<std::string, sqlite3_stmt*> statements_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> ConnectToSqlite(const std::filesystem::path& file) {
  auto connection = std::make_unique<SqliteConnection>();
  ECSM_RETURN_IF_ERROR(connection->Open(file));
  return connection;
}

}  // namespace ecsm::server
