// The tables of the key store, and the steps from each format to the next.
#pragma once

#include <cstddef>

#include "absl/status/statusor.h"
#include "store/connection.h"

namespace ecsm::server {

// Format 0 is an empty database.
inline constexpr size_t kStoreFormat = 2;

// Refuses a format beyond kStoreFormat.
absl::StatusOr<size_t> ReadFormat(Connection& connection);

// Takes the steps between two formats, in the caller's transaction.
absl::Status Migrate(Connection& connection, size_t from, size_t to);

enum class Copying : uint8_t {
  kEverything,
  kKeysOnly,  // Without what the receiving store keeps about itself.
};
// Replaces the rows of the tables that `format` has, except for the header and the leases.
absl::Status CopyTables(Connection& from, size_t format, Connection& to, Copying what);

}  // namespace ecsm::server
