#include "store/connection.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "support/status_macros.h"
#include "support/text.h"

namespace ecsm::server {
namespace {

constexpr size_t kRowsInOneInsert = 200;

}  // namespace

int64_t NumberIn(const std::string& cell) {
  int64_t number = 0;
  return absl::SimpleAtoi(cell, &number) ? number : 0;
}

absl::StatusOr<SqlRows> Connection::Query(const std::string& sql, SqlArguments arguments) {
  SqlRows rows;
  ECSM_RETURN_IF_ERROR(Scan(sql, arguments, [&rows](SqlRow& row) {
    rows.push_back(std::move(row));
    return absl::OkStatus();
  }));
  return rows;
}

BulkInsert::BulkInsert(Connection& connection, std::string_view table, std::string_view columns,
                       std::string_view types, std::string_view tail)
    : connection_(connection),
      head_(absl::StrCat("INSERT INTO ", Absl(table), " (", Absl(columns), ") VALUES ")),
      types_(types),
      tail_(tail) {}

absl::Status BulkInsert::Add(SqlRow row) {
  waiting_.push_back(std::move(row));
  return waiting_.size() < kRowsInOneInsert ? absl::OkStatus() : Finish();
}

absl::Status BulkInsert::Finish() {
  const SqlRows rows = std::exchange(waiting_, {});
  if (rows.empty()) return absl::OkStatus();
  std::string sql = head_;
  std::vector<SqlArgument> arguments;
  for (const SqlRow& row : rows) {
    sql += arguments.empty() ? "(" : "), (";
    for (size_t i = 0; i < types_.size(); ++i) {
      arguments.push_back(types_[i] == 'n'   ? SqlArgument(NumberIn(row[i]))
                          : types_[i] == 'b' ? SqlArgument(Blob{row[i]})
                                             : SqlArgument(row[i]));
      absl::StrAppend(&sql, i == 0 ? "$" : ", $", arguments.size());
    }
  }
  return connection_.Execute(sql + ")" + tail_, arguments);
}

}  // namespace ecsm::server
