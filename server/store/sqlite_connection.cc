#include "store/sqlite_connection.h"

#include <cerrno>
#include <limits>
#include <random>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr absl::Duration kLockTimeout = absl::Seconds(5);

absl::StatusCode CodeOf(int sqlite_code) {
  switch (sqlite_code) {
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

absl::Status DiskIsFull() { return absl::ResourceExhaustedError("key store: the disk is full"); }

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

}  // namespace

SqliteConnection::Opened SqliteConnection::Open(const std::filesystem::path& file, Mode mode) {
  std::unique_ptr<SqliteConnection> self(new SqliteConnection(mode));
  const std::string uri =
      absl::StrCat("file://",
                   absl::StrReplaceAll(std::filesystem::absolute(file).string(),
                                       {{"%", "%25"}, {"?", "%3f"}, {"#", "%23"}}),
                   mode == Mode::kFrozen ? "?immutable=1" : "");
  const bool writes = mode == Mode::kShared || mode == Mode::kAlone;
  const int flags = SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX |
                    (writes ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY);
  if (sqlite3_open_v2(uri.c_str(), &self->database_, flags, nullptr) != SQLITE_OK) {
    return self->LastError();
  }
  if (mode == Mode::kAlone) {
    ECSM_RETURN_IF_ERROR(self->Run("PRAGMA locking_mode = EXCLUSIVE"));
  } else {
    sqlite3_busy_timeout(self->database_,
                         static_cast<int>(absl::ToInt64Milliseconds(kLockTimeout)));
  }
  ECSM_RETURN_IF_ERROR(self->Run("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON"));
  return self;
}

SqliteConnection::Opened SqliteConnection::OpenNew(const std::string& name,
                                                   const char* file_system) {
  std::unique_ptr<SqliteConnection> self(new SqliteConnection(Mode::kAlone));
  if (sqlite3_open_v2(name.c_str(), &self->database_, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                      file_system) != SQLITE_OK) {
    return self->LastError();
  }
  ECSM_RETURN_IF_ERROR(self->Run("PRAGMA journal_mode = OFF; PRAGMA temp_store = MEMORY"));
  return self;
}

SqliteConnection::~SqliteConnection() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(database_);
}

absl::Status SqliteConnection::Scan(const std::string& sql, SqlArguments arguments, Visit visit) {
  sqlite3_stmt*& statement = statements_[sql];
  if (statement == nullptr &&
      sqlite3_prepare_v2(database_, absl::StrReplaceAll(sql, {{"$", "?"}}).c_str(), -1, &statement,
                         nullptr) != SQLITE_OK) {
    return LastError();
  }
  const absl::Cleanup reset = [statement] { sqlite3_reset(statement); };
  for (int index = 1; const SqlArgument& argument : arguments) {
    if (Bind(statement, index++, argument) != SQLITE_OK) return LastError();
  }

  SqlRow row;
  int step = 0;
  while ((step = sqlite3_step(statement)) == SQLITE_ROW) {
    row.clear();
    for (int i = 0; i < sqlite3_column_count(statement); ++i) {
      const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, i));
      row.emplace_back(bytes != nullptr ? bytes : "", sqlite3_column_bytes(statement, i));
    }
    ECSM_RETURN_IF_ERROR(visit(row));
  }
  return step == SQLITE_DONE ? absl::OkStatus() : LastError();
}

absl::Status SqliteConnection::BeginWrite(Wait /*wait*/) {
  // That is the only reason for which a writer is given such a connection.
  if (mode_ == Mode::kFrozen) return DiskIsFull();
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

absl::Status SqliteConnection::CommitWrite(int64_t revision) {
  constexpr int32_t kLargest = std::numeric_limits<int32_t>::max();
  ECSM_ASSIGN_OR_RETURN(const SqlRows id, Query("PRAGMA application_id"));
  if (id.at(0).at(0) == "0") {
    ECSM_RETURN_IF_ERROR(
        Run(absl::StrCat("PRAGMA application_id = ", 1 + std::random_device()() % kLargest)));
  }
  return Run(
      absl::StrCat("PRAGMA user_version = ", std::min<int64_t>(revision, kLargest), "; COMMIT"));
}

absl::StatusOr<bool> SqliteConnection::HasTable(std::string_view name) {
  ECSM_ASSIGN_OR_RETURN(const SqlRows rows,
                        Query("SELECT 1 FROM sqlite_master WHERE name = $1", {name}));
  return !rows.empty();
}

absl::Status SqliteConnection::Vacuum(const std::filesystem::path& folder) {
  // A container may have no other place to write.
  return Run(absl::StrCat("PRAGMA temp_store_directory = '",
                          absl::StrReplaceAll(folder.string(), {{"'", "''"}}), "'; VACUUM"));
}

absl::Status SqliteConnection::Run(const std::string& statements) {
  const int code = sqlite3_exec(database_, statements.c_str(), nullptr, nullptr, nullptr);
  return code == SQLITE_OK ? absl::OkStatus() : LastError();
}

absl::Status SqliteConnection::LastError() const {
  const int code = sqlite3_errcode(database_);
  const int cause =
      code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(database_) : 0;
  if (code == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT ||
      sqlite3_extended_errcode(database_) == SQLITE_IOERR_SHMSIZE) {
    return DiskIsFull();
  }
  return {CodeOf(code),
          absl::StrCat("key store: ", sqlite3_errmsg(database_),
                       cause == 0 ? "" : ": " + std::generic_category().message(cause))};
}

}  // namespace ecsm::server
