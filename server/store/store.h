// Durable storage for sealed keys, one row to a name. It cannot read what it holds.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "store/connection.h"

namespace ecsm::server {

struct KeyRow {
  std::string name;
  bool deleted = false;  // The row stays, to remember which version numbers are spent.
  std::string master_key_id;
  std::string sealed;

  friend bool operator==(const KeyRow&, const KeyRow&) = default;
};

struct StoreHeader {
  std::string master_key_id;  // The one to seal with. Empty in a new store.
  int64_t revision = 0;       // Rises with every write, in the order of the commits.
};

// The names from `first` up to but not including `end`, in byte order. Names are printable ASCII.
struct NameRange {
  static NameRange WithPrefix(const std::string& prefix) { return {prefix, prefix + '\x7f'}; }
  static NameRange Only(const std::string& name) { return {name, name + ' '}; }
  // The part of this range that follows `name`.
  NameRange After(const std::string& name) const { return {std::max(first, name + ' '), end}; }

  std::string first;
  std::string end;
};

class StoreReader {
 public:
  explicit StoreReader(Connection& connection) : connection_(connection) {}

  absl::StatusOr<StoreHeader> Header();
  absl::StatusOr<std::optional<KeyRow>> Get(std::string_view name);

  enum class Rows : uint8_t { kLive, kAll };
  absl::StatusOr<std::vector<KeyRow>> List(const NameRange& range, Rows which, size_t limit);
  absl::StatusOr<bool> IsEmpty();
  // Visits every row, deleted ones too, a page at a time, and stops at the first error.
  absl::Status ForEachPage(absl::FunctionRef<absl::Status(const std::vector<KeyRow>&)> visit);

  // The names of up to `limit` rows that were written after `revision`.
  absl::StatusOr<std::vector<std::string>> ChangedSince(int64_t revision, size_t limit);

 protected:
  Connection& connection_;
};

class StoreWriter : public StoreReader {
 public:
  StoreWriter(Connection& connection, StoreHeader header)
      : StoreReader(connection), header_(std::move(header)) {}

  const std::string& master_key_id() const { return header_.master_key_id; }
  absl::Status SetMasterKeyId(const std::string& id);
  absl::Status Put(const KeyRow& row);

 private:
  StoreHeader header_;
};

// Safe to share between threads. Every call blocks, for some seconds at worst, and fails as
// Connection describes. Lost connections are replaced at the next call.
class Store {
 public:
  // These make the tables or bring them up to date. A new file gets mode 0600.
  static absl::StatusOr<std::unique_ptr<Store>> OpenSqlite(const std::filesystem::path& file);
  static absl::StatusOr<std::unique_ptr<Store>> OpenPostgres(const std::string& url);

  // Each statement of `body` sees all that was committed before it.
  absl::Status Read(absl::FunctionRef<absl::Status(StoreReader&)> body);
  // All of `body` sees one state, and writers go on meanwhile.
  absl::Status ReadSnapshot(absl::FunctionRef<absl::Status(StoreReader&)> body);
  // Runs alone among all writers, in any process. OK means durable. If `body` fails, nothing
  // changed.
  absl::Status Write(absl::FunctionRef<absl::Status(StoreWriter&)> body);

 private:
  using Connect = std::function<absl::StatusOr<std::unique_ptr<Connection>>()>;

  explicit Store(Connect connect) : connect_(std::move(connect)) {}
  static absl::StatusOr<std::unique_ptr<Store>> Open(Connect connect);

  // The connection goes back to the pool only if `use` succeeds.
  absl::Status WithConnection(absl::FunctionRef<absl::Status(Connection&)> use);

  const Connect connect_;
  std::mutex mu_;
  std::vector<std::unique_ptr<Connection>> idle_;  // Guarded by mu_. At most one for each thread.
};

}  // namespace ecsm::server
