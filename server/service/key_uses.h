// Hears of every use of a stored key, for the inventory and for the audit log.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "access/caller.h"
#include "ecsm/operations.h"
#include "keys/keyring.h"
#include "keys/last_uses.h"
#include "service/requests.h"
#include "support/sharded.h"

namespace ecsm::server {

// Safe to share between threads. The destructor writes what is left.
class KeyUses {
 public:
  struct Options {
    bool audit_each = false;
    absl::Duration audit_counts_every = {};  // Zero for never.
    absl::Duration write_every = absl::Minutes(1);
  };

  KeyUses(Keyring& keyring, AuditLog& audit, Options options);
  ~KeyUses();

  // Neither blocks, nor writes to memory that other CPUs use, unless each use is audited.
  // `key` has the version that was selected if there is just one, or else the one asked for.
  void LookedUp(const Caller& caller, Operation operation, KeyRef key, const absl::Status& outcome);
  // An operation was computed with this version.
  void Used(const Caller& caller, Operation operation, KeyRef key) {
    Count(caller, operation, key, absl::StatusCode::kOk);
  }

  // With all that this server has seen so far.
  LastUses& Latest();

 private:
  // Each is counted under its fields, packed into one string.
  using Counts = absl::flat_hash_map<std::string, uint64_t>;

  struct alignas(kCacheLine) Shard {
    absl::Mutex mu;
    Counts counts ABSL_GUARDED_BY(mu);
    std::string scratch ABSL_GUARDED_BY(mu);
  };

  bool audits_counts() const { return options_.audit_counts_every > absl::ZeroDuration(); }
  void Count(const Caller& caller, Operation operation, KeyRef key, absl::StatusCode code);
  void Gather();
  void AuditCounts(bool at_once);
  void Write();

  Keyring& keyring_;
  AuditLog& audit_;
  const Options options_;
  LastUses last_uses_;
  std::vector<Shard> shards_{ShardCount()};
  Condition writing_{"the last uses of keys are waiting in memory",
                     "the last uses of keys are being written again"};

  absl::Mutex mu_;
  Counts unaudited_ ABSL_GUARDED_BY(mu_);
  absl::Time unaudited_since_ ABSL_GUARDED_BY(mu_) = absl::Now();

  // Apart, so that a store that hangs does not hold up the audit log.
  std::optional<Repeater> gatherer_;
  std::optional<Repeater> writer_;
};

}  // namespace ecsm::server
