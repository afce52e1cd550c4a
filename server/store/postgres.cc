// The shared database. Every wait has a deadline, so a server that hangs counts as one that is
// down.
#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "store/connection.h"
#include "support/status_macros.h"
#include "support/text.h"

namespace ecsm::server {
namespace {

constexpr absl::Duration kStatementTimeout = absl::Seconds(3);
constexpr absl::Duration kLongWorkTimeout = absl::Minutes(10);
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

  absl::Status Scan(const std::string& sql, SqlArguments arguments, Visit visit) override {
    ForgetLongWork();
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
    PQsetSingleRowMode(connection_);
    return Receive(visit);
  }

  absl::Status BeginSnapshot() override {
    ECSM_RETURN_IF_ERROR(Execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"));
    return AllowLongWork();
  }

  absl::Status BeginWrite(Wait wait) override {
    // The idle timeout keeps a replica that hangs from holding the lock for ever. The lock's number
    // spells "ecsm".
    constexpr const char* kBegin = R"(
        BEGIN ISOLATION LEVEL READ COMMITTED;
        SET LOCAL idle_in_transaction_session_timeout = '5s';
        SELECT set_config('synchronous_commit', 'on', true)
            WHERE current_setting('synchronous_commit') = 'off')";
    ECSM_RETURN_IF_ERROR(Run(kBegin));
    if (wait == Wait::kLong) ECSM_RETURN_IF_ERROR(AllowLongWork());
    return Run("SELECT pg_advisory_xact_lock(1701016429)");
  }

  absl::Status AllowLongWork() override {
    ECSM_RETURN_IF_ERROR(
        Run("SET LOCAL statement_timeout = '9min';"
            "SET LOCAL idle_in_transaction_session_timeout = '1min'"));
    timeout_ = kLongWorkTimeout;
    return absl::OkStatus();
  }

  Dialect dialect() const override { return Dialect::kPostgres; }

  absl::StatusOr<bool> HasTable(std::string_view name) override {
    // Not to_regclass, whose cache can miss a table that was made while we waited for the lock.
    ECSM_ASSIGN_OR_RETURN(const SqlRows rows,
                          Query("SELECT 1 FROM pg_tables WHERE tablename = $1 AND "
                                "schemaname = ANY (current_schemas(false))",
                                {name}));
    return !rows.empty();
  }

  absl::StatusOr<std::string> Birthmark() override {
    ECSM_ASSIGN_OR_RETURN(const SqlRows rows, Query(absl::StrCat("SELECT ", kPostgresBirthmark)));
    return rows.at(0).at(0);
  }

  // An idle connection has nothing to read, unless the server has said goodbye.
  bool StillOpen() override {
    pollfd socket = {PQsocket(connection_), POLLIN, 0};
    return PQstatus(connection_) == CONNECTION_OK && poll(&socket, 1, 0) == 0;
  }

  absl::Status Start() {
    if (PQstatus(connection_) != CONNECTION_OK || PQsetnonblocking(connection_, 1) != 0) {
      return Lost();
    }
    // A lease that a crash took back would let a change pass its holder by.
    ECSM_RETURN_IF_ERROR(
        Run("SELECT set_config('synchronous_commit', 'on', false) "
            "WHERE current_setting('synchronous_commit') = 'off'"));
    // PostgreSQL gives up before we do. Otherwise each read that timed out would leave a backend.
    ECSM_ASSIGN_OR_RETURN(
        const SqlRows rows,
        Query("SELECT pg_is_in_recovery(), set_config('statement_timeout', '2800ms', false)"));
    if (rows.at(0).at(0) == "f") return absl::OkStatus();
    return Failure(
        absl::StatusCode::kUnavailable,
        "the database is a standby, which may be behind; the URL must lead to the primary");
  }

 private:
  void ForgetLongWork() {
    if (PQtransactionStatus(connection_) == PQTRANS_IDLE) timeout_ = kStatementTimeout;
  }

  absl::Status Run(const char* statements) {
    ForgetLongWork();
    if (PQsendQuery(connection_, statements) != 1) return Lost();
    return Receive([](SqlRow&) { return absl::OkStatus(); });
  }

  absl::Status Lost() const {
    return Failure(absl::StatusCode::kUnavailable, PQerrorMessage(connection_));
  }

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

  absl::Status Receive(Visit visit) {
    SqlRow row;
    while (true) {
      ECSM_RETURN_IF_ERROR(AwaitResult(absl::Now() + timeout_));
      const QueryResult next(PQgetResult(connection_), PQclear);
      if (!next) return absl::OkStatus();
      if (PQresultStatus(next.get()) == PGRES_FATAL_ERROR) {
        const char* state = PQresultErrorField(next.get(), PG_DIAG_SQLSTATE);
        return Failure(CodeOf(state != nullptr ? state : ""), PQresultErrorMessage(next.get()));
      }
      for (int i = 0; i < PQntuples(next.get()); ++i) {
        row.clear();
        for (int j = 0; j < PQnfields(next.get()); ++j) row.push_back(Cell(next.get(), i, j));
        ECSM_RETURN_IF_ERROR(visit(row));
      }
    }
  }

  PGconn* connection_;
  absl::Duration timeout_ = kStatementTimeout;
};

// The name in libpq's complaint of an unknown parameter, unless it could be part of a password.
std::string_view UnknownParameter(std::string_view url, std::string_view complaint) {
  constexpr std::string_view kStart = "invalid URI query parameter: \"";
  if (!complaint.starts_with(kStart) || url.find('@', url.find('?')) != std::string_view::npos) {
    return {};
  }
  complaint.remove_prefix(kStart.size());
  const std::string_view name = complaint.substr(0, complaint.find('"'));
  if (url.find("password=") < url.find(name, url.find('?'))) return {};
  const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; };
  return std::ranges::all_of(name, is_plain) ? name : std::string_view();
}

// libpq's own complaints quote the URL. One with a bare '@' or '/' in its password even parses, and
// part of the password is then reported as a host or a port.
absl::Status CheckUrl(const std::string& url) {
  char* said = nullptr;
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
      PQconninfoParse(url.c_str(), &said), PQconninfoFree);
  const std::unique_ptr<char, decltype(&PQfreemem)> complaint(said, PQfreemem);
  if (const auto name = UnknownParameter(url, said != nullptr ? said : ""); !name.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the database URL has the unknown parameter \"", Absl(name), "\""));
  }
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

class PostgresDatabase final : public Database {
 public:
  explicit PostgresDatabase(DatabaseUrl url) : url_(std::move(url)) {}

  Connected Connect() override {
    ECSM_ASSIGN_OR_RETURN(const std::string url, url_());
    ECSM_RETURN_IF_ERROR(CheckUrl(url));
    // The URL comes last, so it may override the others.
    const std::array<const char*, 5> names = {"connect_timeout", "application_name",
                                              "target_session_attrs", "dbname"};
    const std::array<const char*, 5> values = {"3", "ecsm", "primary", url.c_str()};
    auto connection = std::make_unique<PostgresConnection>(
        PQconnectdbParams(names.data(), values.data(), /*expand_dbname=*/1));
    ECSM_RETURN_IF_ERROR(connection->Start());
    return connection;
  }

 private:
  const DatabaseUrl url_;
};

}  // namespace

std::unique_ptr<Database> OpenPostgres(DatabaseUrl url) {
  return std::make_unique<PostgresDatabase>(std::move(url));
}

}  // namespace ecsm::server
