// The little that the key store asks of a SQL database.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace ecsm::server {

struct Blob {
  std::string_view bytes;
};
using SqlArgument = std::variant<int64_t, std::string_view, Blob>;
using SqlArguments = absl::Span<const SqlArgument>;

// Numbers come as decimal text, and NULL as an empty string.
using SqlRow = std::vector<std::string>;
using SqlRows = std::vector<SqlRow>;

// 0 if the cell holds no number.
int64_t NumberIn(const std::string& cell);

enum class Dialect : uint8_t { kSqlite, kPostgres };

// For one thread at a time. Dropping it rolls back an open transaction.
//
// Errors: UNAVAILABLE if the database is unreachable, too slow or locked; RESOURCE_EXHAUSTED if its
// disk is full; DATA_LOSS if it is damaged; otherwise INTERNAL.
class Connection {
 public:
  using Visit = absl::FunctionRef<absl::Status(SqlRow&)>;

  virtual ~Connection() = default;

  // One statement. Values only ever travel as the arguments $1, $2, ... Scan holds one row at a
  // time, and `visit` must not use this connection.
  virtual absl::Status Scan(const std::string& sql, SqlArguments arguments, Visit visit) = 0;
  absl::StatusOr<SqlRows> Query(const std::string& sql, SqlArguments arguments = {});
  absl::Status Execute(const std::string& sql, SqlArguments arguments = {}) {
    return Query(sql, arguments).status();
  }

  // Starts a transaction that sees one state of the database throughout, and may take long.
  virtual absl::Status BeginSnapshot() = 0;
  // Starts a transaction that excludes every other writer, and whose commit is durable. With kLong
  // it waits minutes for its turn, and may take as long itself.
  enum class Wait : uint8_t { kShort, kLong };
  virtual absl::Status BeginWrite(Wait wait) = 0;
  virtual absl::Status CommitWrite(int64_t /*revision*/) { return Execute("COMMIT"); }
  // Lifts the limit on each statement's time, until the transaction ends.
  virtual absl::Status AllowLongWork() { return absl::OkStatus(); }

  virtual Dialect dialect() const = 0;
  virtual absl::StatusOr<bool> HasTable(std::string_view name) = 0;
  // Tells these tables from copies that the database's own tools made, where that can be known.
  virtual absl::StatusOr<std::string> Birthmark() = 0;
  // False if it should not be used again, as when the other end has gone.
  virtual bool StillOpen() = 0;
};

// Inserts many rows with few statements. Nothing is sure to be written before Finish.
class BulkInsert {
 public:
  // `types` has a letter for each of `columns`: n for a number, t for text, b for bytes.
  // `tail` ends each statement.
  BulkInsert(Connection& connection, std::string_view table, std::string_view columns,
             std::string_view types, std::string_view tail = {});

  absl::Status Add(SqlRow row);
  absl::Status Finish();

 private:
  Connection& connection_;
  const std::string head_;
  const std::string types_;
  const std::string tail_;
  SqlRows waiting_;
};

enum class Pace : uint8_t { kCallerWaits, kBackground };

// Where connections come from. Safe to share between threads.
class Database {
 public:
  using Connected = absl::StatusOr<std::unique_ptr<Connection>>;

  virtual ~Database() = default;

  virtual Connected Connect() = 0;
  // For a migration, while this process has no other connection. ABORTED if it can be told that
  // another process would go on using the older format.
  virtual Connected ConnectAlone() { return Connect(); }

  // FAILED_PRECONDITION if what is written now would not be found at the next start.
  virtual absl::Status CheckInPlace() { return absl::OkStatus(); }
  // Wipes the copies of removed rows from the database's files, as far as a client can. False if it
  // has left the slow part to a later call in the background. For one thread at a time.
  virtual absl::StatusOr<bool> Wipe(Pace /*pace*/) { return true; }
  // Housekeeping, for about once a second.
  virtual void Tidy() {}
};

enum class FileUse : uint8_t {
  kCreate,  // Makes the file, with mode 0600, if it is missing.
  kWrite,
  kRead,  // Changes nothing in the folder.
};
absl::StatusOr<std::unique_ptr<Database>> OpenSqlite(const std::filesystem::path& file,
                                                     FileUse use);

// A new SQLite database in an open, empty file, which needs no name. It has no journal.
Database::Connected ConnectToNewSqlite(int descriptor);

// PostgreSQL's birthmark: the number of a table, and of the transaction that made it. A dump keeps
// neither.
inline constexpr const char* kPostgresBirthmark =
    "(SELECT typrelid || '.' || xmin FROM pg_type WHERE oid = 'ecsm_keys'::regtype)";

// `url` is asked for each new connection. No message repeats it, since it may hold a password.
using DatabaseUrl = std::function<absl::StatusOr<std::string>()>;
std::unique_ptr<Database> OpenPostgres(DatabaseUrl url);

}  // namespace ecsm::server
