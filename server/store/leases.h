// A server answers from its cache only while it holds a lease, which says what it has confirmed. A
// change is safe to acknowledge once every lease has confirmed it or has run out.
//
// A holder writes its lease and then reads the store; a writer commits and then reads the leases.
// So either the writer sees the lease, or the holder sees the change.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "store/tables.h"

namespace ecsm::server {

class Store;

struct Lease {
  bool HasMasterKey(std::string_view id) const {
    return std::ranges::any_of(master_keys, [id](const auto& has) { return id.starts_with(has); });
  }

  std::string server;     // As a message names it.
  int64_t confirmed = 0;  // It has nothing cached that is older than this revision.
  absl::Duration left;
  absl::Duration length = {};
  std::vector<std::string> master_keys = {};  // The ids in its file, or their beginnings.
};

// One process's view. Others may be called from any thread, and the rest from one at a time.
class Leases {
 public:
  virtual ~Leases() = default;

  // Takes or renews this process's lease, for `length` from a moment within the call.
  virtual absl::Status Hold(const Commit& confirmed, absl::Duration length,
                            const std::vector<std::string>& master_key_ids) = 0;
  virtual absl::Status Release() = 0;
  // Those of other processes that have not run out.
  virtual absl::StatusOr<std::vector<Lease>> Others() = 0;
};

// Rows of ecsm_servers, which run out by PostgreSQL's clock.
std::unique_ptr<Leases> LeasesInTable(Store& store);
// For the embedded store: locks on its folder. They need no room on the disk, and the kernel drops
// those of a process that has died.
absl::StatusOr<std::unique_ptr<Leases>> LeasesInFolder(const std::filesystem::path& folder);

// These do nothing on the embedded store.
// Gives each lease its whole length again, with nothing confirmed.
absl::Status ReviveLeases(Connection& connection, const std::vector<Lease>& leases);
// Servers of format 1 know no leases, so a migration takes one for any that are connected.
absl::Status LeaseForOlderServers(Connection& connection, absl::Duration length);

}  // namespace ecsm::server
