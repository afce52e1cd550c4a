// One connection to the embedded database.
#pragma once

#include <sqlite3.h>

#include <map>

#include "store/connection.h"

namespace ecsm::server {

class SqliteConnection final : public Connection {
 public:
  enum class Mode : uint8_t {
    kShared,
    kAlone,     // UNAVAILABLE at once if the file is open elsewhere.
    kReadOnly,  // Needs the write-ahead log's files to be there.
    kFrozen,    // Reads the main file alone, takes no lock, and must not be kept.
  };
  using Opened = absl::StatusOr<std::unique_ptr<SqliteConnection>>;

  static Opened Open(const std::filesystem::path& file, Mode mode);
  static Opened OpenNew(const std::string& name, const char* file_system);
  ~SqliteConnection() override;

  absl::Status Scan(const std::string& sql, SqlArguments arguments, Visit visit) override;
  absl::Status BeginSnapshot() override { return Execute("BEGIN"); }
  absl::Status BeginWrite(Wait wait) override;
  // Puts the revision into the file's header, with a number that tells stores apart.
  absl::Status CommitWrite(int64_t revision) override;

  Dialect dialect() const override { return Dialect::kSqlite; }
  absl::StatusOr<bool> HasTable(std::string_view name) override;
  absl::StatusOr<std::string> Birthmark() override { return "embedded"; }
  bool StillOpen() override { return mode_ != Mode::kFrozen; }

  // Writes the file anew, by way of a nameless copy in `folder`.
  absl::Status Vacuum(const std::filesystem::path& folder);

  sqlite3* handle() const { return database_; }

 private:
  explicit SqliteConnection(Mode mode) : mode_(mode) {}

  absl::Status Run(const std::string& statements);  // Keeps nothing prepared.
  absl::Status LastError() const;

  const Mode mode_;
  sqlite3* database_ = nullptr;
  std::map<std::string, sqlite3_stmt*> statements_;
};

}  // namespace ecsm::server
