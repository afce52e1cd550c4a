#include "store/store.h"

#include <random>

#include "absl/time/clock.h"
#include "store/schema.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

// Beyond this many changes in one poll, it is quicker to forget everything.
constexpr size_t kMaxChanges = 10'000;
// More commits than another server can have seen beyond the newest that this one did.
constexpr int64_t kRevisionMargin = 1024;
constexpr absl::Duration kUpgradePatience = absl::Seconds(2);

absl::StatusOr<StoreHeader> CurrentHeader(StoreReader& reader) {
  absl::StatusOr<StoreHeader> header = reader.Header();
  if (!header.ok() || header->format == kStoreFormat) return header;
  return absl::FailedPreconditionError(
      "key store: it has gone back to an older format; restart this server");
}

}  // namespace

absl::StatusOr<size_t> Store::Format() {
  absl::StatusOr<size_t> format;
  ECSM_RETURN_IF_ERROR(WithConnection([&](Connection& connection) {
    format = ReadFormat(connection);
    return format.status();
  }));
  return format;
}

absl::StatusOr<StoreHeader> Store::Header() {
  absl::StatusOr<StoreHeader> header;
  ECSM_RETURN_IF_ERROR(Read([&](StoreReader& reader) {
    header = reader.Header();
    return header.status();
  }));
  return header;
}

absl::Status Store::Upgrade(absl::FunctionRef<absl::Status(StoreWriter&, size_t)> finish) {
  const absl::Time deadline = absl::Now() + kUpgradePatience;
  Database::Connected connected;
  while (true) {
    ECSM_ASSIGN_OR_RETURN(const size_t format, Format());
    if (format == kStoreFormat) return absl::OkStatus();
    {
      const Lock lock(mu_);
      idle_.clear();
    }
    connected = format == 0 ? database_->Connect() : database_->ConnectAlone();
    if (!absl::IsAborted(connected.status()) || absl::Now() > deadline) break;
    // The other process may be a server like this one, which started at the same moment.
    absl::SleepFor(absl::Milliseconds(10 + std::random_device()() % 100));
  }
  ECSM_RETURN_IF_ERROR(connected.status());
  Connection& connection = **connected;

  // Another server may be at it already.
  ECSM_RETURN_IF_ERROR(connection.BeginWrite(Connection::Wait::kLong));
  ECSM_ASSIGN_OR_RETURN(const size_t format, ReadFormat(connection));
  if (format == kStoreFormat) return absl::OkStatus();
  ECSM_RETURN_IF_ERROR(Migrate(connection, format, kStoreFormat));
  ECSM_ASSIGN_OR_RETURN(StoreHeader header, StoreReader(connection).Header());
  ECSM_ASSIGN_OR_RETURN(header.home, connection.Birthmark());
  StoreWriter writer(connection, std::move(header));
  ECSM_RETURN_IF_ERROR(finish(writer, format));
  return writer.Finish();
}

absl::Status Store::Read(Reading body) {
  return WithConnection([&](Connection& connection) {
    StoreReader reader(connection);
    return body(reader);
  });
}

absl::Status Store::ReadSnapshot(Reading body) {
  return Read([&](StoreReader& reader) {
    ECSM_RETURN_IF_ERROR(reader.connection().BeginSnapshot());
    ECSM_RETURN_IF_ERROR(body(reader));
    ECSM_RETURN_IF_ERROR(database_->CheckInPlace());
    return reader.connection().Execute("COMMIT");
  });
}

absl::Status Store::Write(Writing body) {
  absl::Status refusal;
  const absl::Status transaction =
      WithConnection([&](Connection& connection) { return Transact(connection, body, refusal); });
  ECSM_RETURN_IF_ERROR(refusal);
  ECSM_RETURN_IF_ERROR(transaction);
  return database_->CheckInPlace();
}

absl::Status Store::WriteAside(absl::FunctionRef<absl::Status(Connection&)> body) {
  return WithConnection([&](Connection& connection) {
    ECSM_RETURN_IF_ERROR(connection.BeginWrite(Connection::Wait::kShort));
    ECSM_RETURN_IF_ERROR(body(connection));
    return connection.Execute("COMMIT");
  });
}

absl::Status Store::Transact(Connection& connection, Writing body, absl::Status& refusal) {
  ECSM_RETURN_IF_ERROR(connection.BeginWrite(Connection::Wait::kShort));
  StoreReader reader(connection);
  ECSM_ASSIGN_OR_RETURN(const StoreHeader before, CurrentHeader(reader));
  StoreWriter writer(connection, before);
  ECSM_RETURN_IF_ERROR(NoticeGoingBack(writer, before.commit));

  refusal = body(writer);
  if (absl::IsUnavailable(refusal)) return refusal;
  if (!refusal.ok() || (writer.needless && !writer.went_back)) {
    // A refusal, such as a name in use, leaves a connection that is worth keeping.
    return connection.Execute("ROLLBACK");
  }
  ECSM_RETURN_IF_ERROR(writer.Finish());
  Witness(writer.header().commit);
  if (writer.went_back) {
    const Lock lock(mu_);
    went_back_ = false;
  }
  return absl::OkStatus();
}

absl::Status Store::NoticeGoingBack(StoreWriter& writer, const Commit& latest) {
  const Commit known = newest().value_or(latest);
  ECSM_ASSIGN_OR_RETURN(const StoreReader::Descent descent, writer.Trace(known, latest));
  ECSM_ASSIGN_OR_RETURN(std::string home, writer.connection().Birthmark());
  StoreHeader& header = writer.header();
  writer.went_back =
      descent == StoreReader::Descent::kWentBack || home != header.home || went_back();
  if (!writer.went_back) return absl::OkStatus();

  header.home = std::move(home);
  // No server has confirmed such a revision before.
  header.commit.revision = std::max(known.revision, latest.revision) + kRevisionMargin;
  std::vector<Lease> leases;
  {
    const Lock lock(mu_);
    leases = remembered_;
  }
  return ReviveLeases(writer.connection(), leases);
}

absl::StatusOr<Store::News> Store::Poll(const std::optional<Commit>& seen) {
  const std::optional<Commit> known = newest();  // Before the header, which is then no older.
  News news;
  ECSM_RETURN_IF_ERROR(Read([&](StoreReader& reader) -> absl::Status {
    using enum StoreReader::Descent;
    ECSM_ASSIGN_OR_RETURN(news.header, CurrentHeader(reader));
    const Commit& latest = news.header.commit;
    ECSM_ASSIGN_OR_RETURN(const auto of_known, reader.Trace(known.value_or(latest), latest));
    if (of_known == kWentBack) {
      const Lock lock(mu_);
      if (newest_ == known) went_back_ = true;
    }
    if (!seen || of_known != kFollows) return absl::OkStatus();
    news.changed.emplace();
    if (*seen == latest) return absl::OkStatus();

    ECSM_ASSIGN_OR_RETURN(news.changed, reader.ChangedSince(seen->revision, kMaxChanges));
    // Last, so that it covers the statement above.
    ECSM_ASSIGN_OR_RETURN(const auto of_seen, reader.Trace(*seen, latest));
    if (of_seen != kFollows || news.changed->size() == kMaxChanges) news.changed.reset();
    return absl::OkStatus();
  }));
  Witness(news.header.commit);
  return news;
}

bool Store::went_back() const {
  const Lock lock(mu_);
  return went_back_;
}

absl::Status Store::RememberLeases(std::vector<Lease> leases) {
  return Read([&](StoreReader& reader) -> absl::Status {
    ECSM_ASSIGN_OR_RETURN(const StoreHeader header, reader.Header());
    ECSM_ASSIGN_OR_RETURN(const std::string home, reader.connection().Birthmark());
    const Lock lock(mu_);
    if (!went_back_ && home == header.home) remembered_ = std::move(leases);
    return absl::OkStatus();
  });
}

std::optional<Commit> Store::newest() const {
  const Lock lock(mu_);
  return newest_;
}

void Store::Witness(const Commit& commit) {
  const Lock lock(mu_);
  if (!newest_ || commit.revision > newest_->revision) newest_ = commit;
}

absl::Status Store::WithConnection(absl::FunctionRef<absl::Status(Connection&)> use) {
  absl::Status status = database_->CheckInPlace();
  std::unique_ptr<Connection> connection;
  {
    const Lock lock(mu_);
    if (!status.ok()) idle_.clear();
    while (!connection && !idle_.empty()) {
      if (idle_.back()->StillOpen()) connection = std::move(idle_.back());
      idle_.pop_back();
    }
  }
  if (!status.ok()) return status;
  if (!connection) {
    ECSM_ASSIGN_OR_RETURN(connection, database_->Connect());
  }
  status = use(*connection);

  const Lock lock(mu_);
  if (status.ok()) idle_.push_back(std::move(connection));
  // What cut this one off without a word has probably cut off the others.
  if (absl::IsUnavailable(status)) idle_.clear();
  return status;
}

}  // namespace ecsm::server
