#include "store/uses.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "support/status_macros.h"

namespace ecsm::server {

absl::Status WriteUses(Connection& connection, std::span<const UseRow> rows) {
  BulkInsert insert(connection, "ecsm_uses", "name, version, identity, time", "tnbn",
                    " ON CONFLICT (name, version, identity) DO UPDATE SET time = excluded.time "
                    "WHERE excluded.time > ecsm_uses.time");
  for (const UseRow& row : rows) {
    ECSM_RETURN_IF_ERROR(insert.Add(
        {row.name, std::to_string(row.version), row.identity, std::to_string(row.time)}));
  }
  return insert.Finish();
}

absl::Status MarkUsesUnknown(Connection& connection, std::string_view name, int64_t time) {
  const UseRow mark = {std::string(name), 0, "", time};
  return WriteUses(connection, {&mark, 1});
}

absl::StatusOr<int64_t> UsesUnknownUntil(Connection& connection, std::string_view name) {
  ECSM_ASSIGN_OR_RETURN(const std::vector<UseRow> marks, UsesOfVersion(connection, name, 0, 1));
  return marks.empty() ? 0 : marks.front().time;
}

absl::StatusOr<std::vector<UseRow>> UsesOfVersion(Connection& connection, std::string_view name,
                                                  uint32_t version, size_t limit) {
  std::vector<UseRow> rows;
  ECSM_RETURN_IF_ERROR(connection.Scan(
      "SELECT identity, time FROM ecsm_uses WHERE name = $1 AND version = $2 "
      "ORDER BY time DESC, identity LIMIT $3",
      {name, int64_t{version}, static_cast<int64_t>(limit)}, [&](SqlRow& cells) {
        rows.push_back({std::string(name), version, std::move(cells[0]), NumberIn(cells[1])});
        return absl::OkStatus();
      }));
  return rows;
}

absl::Status ForEachLastUse(Connection& connection, std::span<const std::string_view> names,
                            absl::FunctionRef<void(const UseRow&)> visit) {
  // A short group repeats its last name, so that a connection prepares one statement for all.
  constexpr size_t kGroup = 100;
  std::string sql = "SELECT name, version, max(time) FROM ecsm_uses WHERE name IN (";
  for (size_t i = 1; i <= kGroup; ++i) absl::StrAppend(&sql, i == 1 ? "$" : ", $", i);
  sql += ") GROUP BY name, version";
  for (size_t first = 0; first < names.size(); first += kGroup) {
    std::array<SqlArgument, kGroup> group;
    for (size_t i = 0; i < kGroup; ++i) group[i] = names[std::min(first + i, names.size() - 1)];
    ECSM_RETURN_IF_ERROR(connection.Scan(sql, group, [&](SqlRow& cells) {
      visit(
          {std::move(cells[0]), static_cast<uint32_t>(NumberIn(cells[1])), "", NumberIn(cells[2])});
      return absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

}  // namespace ecsm::server
