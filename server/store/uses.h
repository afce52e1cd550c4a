// The table of when each identity last used each version of a key. Times are seconds since 1970.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "store/connection.h"

namespace ecsm::server {

struct UseRow {
  std::string name;
  uint32_t version = 0;
  std::string identity;
  int64_t time = 0;
};

// No two may be of the same name, version and identity. A time is never moved back.
absl::Status WriteUses(Connection& connection, std::span<const UseRow> rows);

// Notes that a key, or with an empty name any key, may have had uses until `time` that the table
// lacks. That is a row with version 0.
absl::Status MarkUsesUnknown(Connection& connection, std::string_view name, int64_t time);
// The latest such time for the name, or 0.
absl::StatusOr<int64_t> UsesUnknownUntil(Connection& connection, std::string_view name);

// The latest first.
absl::StatusOr<std::vector<UseRow>> UsesOfVersion(Connection& connection, std::string_view name,
                                                  uint32_t version, size_t limit);
// Visits the last use of each version, with no identity, of the keys with these names.
absl::Status ForEachLastUse(Connection& connection, std::span<const std::string_view> names,
                            absl::FunctionRef<void(const UseRow&)> visit);

}  // namespace ecsm::server
