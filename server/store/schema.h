// The tables of the key store, and the steps from each format to the next.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "store/connection.h"

namespace ecsm::server {

// SQL statements, in which {name} stands for the type of a key's name.
using Migration = std::vector<std::string_view>;

// Step i leads from format i to format i + 1. Format 0 is an empty database.
std::span<const Migration> Migrations();

// Refuses a format beyond the last of `steps`.
absl::StatusOr<size_t> ReadFormat(Connection& connection, std::span<const Migration> steps);

// Takes the missing steps in one transaction. Writes nothing to a current or a newer store.
absl::Status Migrate(Connection& connection, std::span<const Migration> steps);

}  // namespace ecsm::server
