// The shared database. Every wait has a deadline, so a server that hangs counts as one that is
// down.
#include <libpq-fe.h>
#include <poll.h>

#include <array>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "store/connection.h"
#include "support/status_macros.h"
#include "support/text.h"

namespace ecsm::server {
namespace {

constexpr absl::Duration kStatementTimeout = absl::Seconds(3);
constexpr Oid kByteaType = 17;

using QueryResult = std::unique_ptr<PGresult, decltype(&PQclear)>;

// By the classes of PostgreSQL's manual, appendix A.
absl::StatusCode CodeOf(std::string_view state) {
  if (state == "53100") return absl::StatusCode::kResourceExhausted;
  if (state == "XX001" || state == "XX002") return absl::StatusCode::kDataLoss;
  for (const char* passing : {"08", "25", "40", "53", "55", "57", "58"}) {
    if (state.starts_with(passing)) return absl::StatusCode::kUnavailable;
  }
  return state.empty() ? absl::StatusCode::kUnavailable : absl::StatusCode::kInternal;
}

absl::Status Failure(absl::StatusCode code, std::string_view message) {
  return {code, absl::StrCat("key store: ", Absl(Trimmed(message.substr(0, message.find('\n')))))};
}

std::string Cell(const PGresult* result, int row, int column) {
  const char* text = PQgetvalue(result, row, column);
  if (PQftype(result, column) != kByteaType) return text;
  size_t size = 0;
  const std::unique_ptr<uint8_t, decltype(&PQfreemem)> bytes(
      PQunescapeBytea(reinterpret_cast<const uint8_t*>(text), &size), PQfreemem);
  return {bytes.get(), bytes.get() + size};
}

class PostgresConnection final : public Connection {
 public:
  explicit PostgresConnection(PGconn* connection) : connection_(connection) {}
  ~PostgresConnection() override { PQfinish(connection_); }

  absl::StatusOr<SqlRows> Query(const std::string& sql,
                                std::initializer_list<SqlArgument> arguments) override {
    std::vector<std::string> texts;
    texts.reserve(arguments.size());
    std::vector<const char*> values;
    std::vector<int> sizes;
    std::vector<int> is_binary;
    for (const SqlArgument& argument : arguments) {
      const auto* number = std::get_if<int64_t>(&argument);
      const auto* blob = std::get_if<Blob>(&argument);
      if (number != nullptr) {
        texts.push_back(absl::StrCat(*number));
      } else {
        texts.emplace_back(blob != nullptr ? blob->bytes : std::get<std::string_view>(argument));
      }
      values.push_back(texts.back().c_str());
      sizes.push_back(static_cast<int>(texts.back().size()));
      is_binary.push_back(blob != nullptr ? 1 : 0);
    }
    if (PQsendQueryParams(connection_, sql.c_str(), static_cast<int>(values.size()), nullptr,
                          values.data(), sizes.data(), is_binary.data(), 0) != 1) {
      return Lost();
    }
    return Receive();
  }

  absl::Status BeginSnapshot() override {
    return Execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
  }

  absl::Status BeginWrite() override {
    // The idle timeout keeps a replica that hangs from holding the lock for ever. The lock's number
    // spells "ecsm".
    constexpr const char* kBegin = R"(
        BEGIN ISOLATION LEVEL READ COMMITTED;
        SET LOCAL idle_in_transaction_session_timeout = '5s';
        SET LOCAL lock_timeout = '2500ms';
        SELECT set_config('synchronous_commit', 'on', true)
            WHERE current_setting('synchronous_commit') = 'off';
        SELECT pg_advisory_xact_lock(1701016429))";
    if (PQsendQuery(connection_, kBegin) != 1) return Lost();
    return Receive().status();
  }

  absl::StatusOr<bool> HasTable(std::string_view name) override {
    // Not to_regclass, whose cache can miss a table that was made while we waited for the lock.
    ECSM_ASSIGN_OR_RETURN(const SqlRows rows,
                          Query("SELECT 1 FROM pg_tables WHERE tablename = $1 AND "
                                "schemaname = ANY (current_schemas(false))",
                                {name}));
    return !rows.empty();
  }

  std::string_view ByteOrderedText() const override { return R"(TEXT COLLATE "C")"; }

  // An idle connection has nothing to read, unless the server has said goodbye.
  bool StillOpen() override {
    pollfd socket = {PQsocket(connection_), POLLIN, 0};
    return PQstatus(connection_) == CONNECTION_OK && poll(&socket, 1, 0) == 0;
  }

  absl::Status Lost() const {
    return Failure(absl::StatusCode::kUnavailable, PQerrorMessage(connection_));
  }

 private:
  // Sends what is left of the query, and waits until PQgetResult would not block.
  absl::Status AwaitResult(absl::Time deadline) {
    while (true) {
      const int unsent = PQflush(connection_);
      if (unsent < 0) return Lost();
      if (unsent == 0 && PQisBusy(connection_) == 0) return absl::OkStatus();
      const int64_t left = absl::ToInt64Milliseconds(deadline - absl::Now());
      if (left <= 0) return Failure(absl::StatusCode::kUnavailable, "PostgreSQL does not answer");
      pollfd socket = {PQsocket(connection_), POLLIN, 0};
      if (unsent > 0) socket.events |= POLLOUT;
      poll(&socket, 1, static_cast<int>(left));
      if (PQconsumeInput(connection_) != 1) return Lost();
    }
  }

  // The rows of the last statement.
  absl::StatusOr<SqlRows> Receive() {
    const absl::Time deadline = absl::Now() + kStatementTimeout;
    QueryResult last(nullptr, PQclear);
    while (true) {
      ECSM_RETURN_IF_ERROR(AwaitResult(deadline));
      QueryResult next(PQgetResult(connection_), PQclear);
      if (!next) break;
      if (PQresultStatus(next.get()) == PGRES_FATAL_ERROR) {
        const char* state = PQresultErrorField(next.get(), PG_DIAG_SQLSTATE);
        return Failure(CodeOf(state != nullptr ? state : ""), PQresultErrorMessage(next.get()));
      }
      last = std::move(next);
    }
    SqlRows rows(PQntuples(last.get()));
    for (int i = 0; std::vector<std::string>& row : rows) {
      for (int j = 0; j < PQnfields(last.get()); ++j) row.push_back(Cell(last.get(), i, j));
      ++i;
    }
    return rows;
  }

  PGconn* connection_;
};

// libpq's own complaints quote the URL. One with a bare '@' or '/' in its password even parses, and
// part of the password is then reported as a host or a port.
absl::Status CheckUrl(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  const size_t scheme_end = url.find("://");
  bool valid = options != nullptr && scheme_end != std::string::npos;
  if (valid) {
    const std::string_view rest = std::string_view(url).substr(scheme_end + 3);
    const size_t at = rest.substr(0, rest.find('?')).rfind('@');
    valid = at == std::string_view::npos || rest.find_first_of("@/") == at;
  }
  if (valid) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "the database URL must look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with special "
      "characters percent-encoded");
}

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> ConnectToPostgres(const std::string& url) {
  ECSM_RETURN_IF_ERROR(CheckUrl(url));
  // The URL comes last, so it may override the others.
  const std::array<const char*, 4> names = {"connect_timeout", "application_name", "dbname"};
  const std::array<const char*, 4> values = {"3", "ecsm", url.c_str()};
  PGconn* raw = PQconnectdbParams(names.data(), values.data(), /*expand_dbname=*/1);
  auto connection = std::make_unique<PostgresConnection>(raw);
  if (PQstatus(raw) != CONNECTION_OK || PQsetnonblocking(raw, 1) != 0) return connection->Lost();
  return connection;
}

}  // namespace ecsm::server
