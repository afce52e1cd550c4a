// The little that the key store asks of a SQL database.
#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"

namespace ecsm::server {

struct Blob {
  std::string_view bytes;
};
using SqlArgument = std::variant<int64_t, std::string_view, Blob>;

// Numbers come as decimal text, and NULL as an empty string.
using SqlRows = std::vector<std::vector<std::string>>;

// For one thread at a time. Dropping it rolls back an open transaction.
//
// Errors: UNAVAILABLE if the database is unreachable, too slow or locked; RESOURCE_EXHAUSTED if its
// disk is full; DATA_LOSS if it is damaged; otherwise INTERNAL.
class Connection {
 public:
  virtual ~Connection() = default;

  // One statement. Values only ever travel as the arguments $1, $2, ...
  virtual absl::StatusOr<SqlRows> Query(const std::string& sql,
                                        std::initializer_list<SqlArgument> arguments) = 0;
  absl::Status Execute(const std::string& sql, std::initializer_list<SqlArgument> arguments = {}) {
    return Query(sql, arguments).status();
  }

  // Starts a transaction that sees one state of the database throughout.
  virtual absl::Status BeginSnapshot() = 0;
  // Starts a transaction that excludes every other writer, and whose COMMIT is durable.
  virtual absl::Status BeginWrite() = 0;

  virtual absl::StatusOr<bool> HasTable(std::string_view name) = 0;
  // The type of a text column that sorts by bytes.
  virtual std::string_view ByteOrderedText() const = 0;
  // False if the other end is known to have gone since the last statement.
  virtual bool StillOpen() = 0;
};

// The file must exist; an empty one is an empty database.
absl::StatusOr<std::unique_ptr<Connection>> ConnectToSqlite(const std::filesystem::path& file);

// No message repeats the URL, which may hold a password.
absl::StatusOr<std::unique_ptr<Connection>> ConnectToPostgres(const std::string& url);

}  // namespace ecsm::server
