#include <unistd.h>

#include <array>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "store/leases.h"
#include "store/store.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr const char* kNowMillis = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint";
// Long enough for a healthy server to notice that the store went back, and take a new lease.
constexpr absl::Duration kTimeToNotice = absl::Seconds(1);

// A commit that the store no longer has confirms nothing.
absl::Status WriteLease(Connection& connection, const std::string& server, const Commit& confirmed,
                        absl::Duration length, const std::vector<std::string>& master_keys) {
  return connection.Execute(
      absl::StrCat("INSERT INTO ecsm_servers VALUES ($1, coalesce((SELECT revision FROM "
                   "ecsm_commits WHERE revision = $2 AND stamp = $3), -1), ",
                   kNowMillis, " + $4, $4, $5, ", kPostgresBirthmark,
                   ") ON CONFLICT (server) DO UPDATE SET "
                   "confirmed = excluded.confirmed, expires = excluded.expires, length = $4, "
                   "master_keys = $5, home = excluded.home"),
      {server, confirmed.revision, confirmed.stamp, absl::ToInt64Milliseconds(length) + 1,
       absl::StrJoin(master_keys, " ")});
}

std::string NameOfThisServer() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return absl::StrCat("server ", host.data(), " (process ", getpid(), ", lease ",
                      absl::Hex(std::random_device()(), absl::kZeroPad8), ")");
}

class TableLeases final : public Leases {
 public:
  explicit TableLeases(Store& store) : store_(store) {}

  absl::Status Hold(const Commit& confirmed, absl::Duration length,
                    const std::vector<std::string>& master_key_ids) override {
    return store_.Read([&](StoreReader& reader) {
      if (!std::exchange(has_held_, true)) {
        ECSM_RETURN_IF_ERROR(reader.connection().Execute(
            absl::StrCat("DELETE FROM ecsm_servers WHERE expires < ", kNowMillis)));
      }
      return WriteLease(reader.connection(), name_, confirmed, length, master_key_ids);
    });
  }

  absl::Status Release() override {
    return store_.Read([this](StoreReader& reader) {
      return reader.connection().Execute("DELETE FROM ecsm_servers WHERE server = $1", {name_});
    });
  }

  absl::StatusOr<std::vector<Lease>> Others() override {
    std::vector<Lease> leases;
    const auto add = [&leases](SqlRow& cells) {
      leases.push_back({std::move(cells[0]), NumberIn(cells[1]),
                        absl::Milliseconds(NumberIn(cells[2])),
                        absl::Milliseconds(NumberIn(cells[3])),
                        absl::StrSplit(cells[4], ' ', absl::SkipEmpty())});
      return absl::OkStatus();
    };
    // Those that came with a dump say who was running then, and nothing about now.
    ECSM_RETURN_IF_ERROR(store_.Read([&](StoreReader& reader) {
      return reader.connection().Scan(
          absl::StrCat("SELECT server, confirmed, expires - ", kNowMillis,
                       ", length, master_keys FROM ecsm_servers WHERE server <> $1 AND expires >= ",
                       kNowMillis, " AND home = ", kPostgresBirthmark),
          {name_}, add);
    }));
    return leases;
  }

 private:
  Store& store_;
  const std::string name_ = NameOfThisServer();
  bool has_held_ = false;
};

}  // namespace

std::unique_ptr<Leases> LeasesInTable(Store& store) { return std::make_unique<TableLeases>(store); }

absl::Status ReviveLeases(Connection& connection, const std::vector<Lease>& leases) {
  if (connection.dialect() != Dialect::kPostgres) return absl::OkStatus();
  for (const Lease& lease : leases) {
    ECSM_RETURN_IF_ERROR(WriteLease(connection, lease.server, {}, lease.length, lease.master_keys));
  }
  return WriteLease(connection, "any server whose lease the restore lost", {}, kTimeToNotice, {});
}

absl::Status LeaseForOlderServers(Connection& connection, absl::Duration length) {
  if (connection.dialect() != Dialect::kPostgres) return absl::OkStatus();
  // They are known by the statements with which they poll.
  ECSM_ASSIGN_OR_RETURN(
      const SqlRows older,
      connection.Query("SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND "
                       "pid <> pg_backend_pid() AND "
                       "(query = 'SELECT format, master_key_id, revision FROM ecsm_store' OR "
                       "query LIKE 'SELECT name%FROM ecsm_keys WHERE%')"));
  if (older.empty()) return absl::OkStatus();
  return WriteLease(connection, "a server of the release before the upgrade", {}, length, {});
}

}  // namespace ecsm::server
