// Durable storage for sealed keys: transactions, on a pool of connections.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "store/connection.h"
#include "store/leases.h"
#include "store/tables.h"
#include "support/lock.h"

namespace ecsm::server {

// Safe to share between threads. Every call blocks, for some seconds at worst, and fails as
// Connection and Database describe. Lost connections are replaced at the next call.
class Store {
 public:
  using Reading = absl::FunctionRef<absl::Status(StoreReader&)>;
  using Writing = absl::FunctionRef<absl::Status(StoreWriter&)>;

  explicit Store(std::unique_ptr<Database> database) : database_(std::move(database)) {}

  Database& database() { return *database_; }

  absl::StatusOr<size_t> Format();
  absl::StatusOr<StoreHeader> Header();
  // Makes the tables or brings them up to date, in one transaction with `finish`, which is told the
  // format that was found. Writes nothing to a current or a newer store.
  absl::Status Upgrade(absl::FunctionRef<absl::Status(StoreWriter&, size_t)> finish);

  // Each statement of `body` sees all that was committed before it.
  absl::Status Read(Reading body);
  // All of `body` sees one state, and writers go on meanwhile. It may take long.
  absl::Status ReadSnapshot(Reading body);
  // Runs alone among all writers, in any process. OK means durable. If `body` fails,
  // nothing changed.
  absl::Status Write(Writing body);
  // The same for what no cache holds. It is no commit in the sense of the header, so servers have
  // nothing to confirm.
  absl::Status WriteAside(absl::FunctionRef<absl::Status(Connection&)> body);

  struct News {
    StoreHeader header;
    std::optional<std::vector<StoreReader::Written>> changed;  // Unset if any row may have.
  };
  // What has happened since `seen`.
  absl::StatusOr<News> Poll(const std::optional<Commit>& seen);
  // Whether a poll found that the store went back, and no write has made up for it yet.
  bool went_back() const;
  // A store that goes back takes its leases along, and these are then given out again. They must
  // have been read before the last poll.
  absl::Status RememberLeases(std::vector<Lease> leases);

 private:
  // The connection goes back to the pool only if `use` succeeds.
  absl::Status WithConnection(absl::FunctionRef<absl::Status(Connection&)> use);
  absl::Status Transact(Connection& connection, Writing body, absl::Status& refusal);
  absl::Status NoticeGoingBack(StoreWriter& writer, const Commit& latest);
  std::optional<Commit> newest() const;
  void Witness(const Commit& commit);

  const std::unique_ptr<Database> database_;
  mutable absl::Mutex mu_;
  std::vector<std::unique_ptr<Connection>> idle_ ABSL_GUARDED_BY(mu_);  // At most one a thread.
  std::optional<Commit> newest_ ABSL_GUARDED_BY(mu_);                   // That this process saw.
  bool went_back_ ABSL_GUARDED_BY(mu_) = false;
  std::vector<Lease> remembered_ ABSL_GUARDED_BY(mu_);
};

}  // namespace ecsm::server
