// Tables for the public keys that verify most, which turn a verification into two fixed-base sums.
//
// A key earns its table by use, so a flood of new keys builds nothing and evicts nothing. Each
// identity has tables of its own: none can tell from a quick answer which keys another verifies.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ecsm/engine.h"
#include "scheduler/job.h"

namespace ecsm::server {

class KeyTables {
 public:
  struct Found {
    std::optional<PublicKey> tabulated;  // The same key, if it has a table.
    Task* build = nullptr;               // If set, the caller must see that it runs.
  };
  struct Totals {
    size_t tables = 0;
    size_t bytes = 0;
    uint64_t hits = 0;
    uint64_t misses = 0;
  };

  // Building a table costs about ten verifications, so this many uses have paid for it well.
  static constexpr uint32_t kUsesToEarn = 128;
  // Every count of uses halves this often.
  static constexpr Nanos kHalfLife = std::chrono::seconds(30);

  KeyTables(Engine engine, size_t max_bytes) : engine_(std::move(engine)), max_bytes_(max_bytes) {}

  // Counts one use of `key` by `identity`.
  Found Use(std::string_view identity, const PublicKey& key, Clock::time_point now);
  Totals totals() const;

 private:
  class Uses {
   public:
    uint32_t At(uint32_t epoch);
    uint32_t Add(int change, uint32_t epoch) { return count_ = At(epoch) + change; }

   private:
    uint32_t count_ = 0;
    uint32_t epoch_ = 0;  // Half-lives since the clock began.
  };
  struct Candidate {
    uint64_t fingerprint = 0;
    Uses uses;
  };
  struct Entry {
    PublicKey key;
    uint64_t owner;
    size_t bytes;
    Uses uses;
  };
  // One table is built at a time, so building never takes more than one worker.
  class Build final : public Task {
   public:
    explicit Build(KeyTables& tables) : tables_(tables) {}
    void Run() override;

    std::optional<PublicKey> key;  // Set while it is under way.
    uint64_t fingerprint = 0;

   private:
    KeyTables& tables_;
  };

  // These two need mu_.
  bool HasEarnedTable(Candidate& slot, uint64_t fingerprint, uint32_t epoch);
  bool MakeRoom(uint64_t owner, size_t bytes, uint32_t uses, uint32_t epoch);

  const Engine engine_;
  const size_t max_bytes_;

  mutable std::mutex mu_;  // Guards all that follows.
  std::vector<Candidate> candidates_ = std::vector<Candidate>(1 << 14);
  absl::flat_hash_map<uint64_t, Entry> entries_;  // By the fingerprint of the owner and the key.
  Build build_{*this};
  Totals totals_;
};

}  // namespace ecsm::server
