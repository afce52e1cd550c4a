// Tables for the public keys that verify most, which turn a verification into two fixed-base sums.
//
// A key earns its table by use, so a flood of new keys builds nothing and evicts nothing. Each
// identity has tables of its own: none can tell from a quick answer which keys another verifies.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "ecsm/engine.h"
#include "scheduler/job.h"
#include "support/lock.h"
#include "support/sharded.h"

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
  // Two threads may overwrite each other's change, which only makes a count a little low.
  class Uses {
   public:
    uint32_t At(uint32_t epoch) const;
    void Set(uint32_t count, uint32_t epoch);
    uint32_t Add(int change, uint32_t epoch);

   private:
    // The count, below the number of half-lives from the clock's beginning to its last change.
    std::atomic<uint64_t> packed_{0};
  };
  struct Candidate {
    std::atomic<uint64_t> fingerprint{0};
    Uses uses;
  };
  struct Entry {
    Entry(PublicKey key, uint64_t owner) : key(std::move(key)), owner(owner) {}

    const PublicKey key;  // With its table.
    const uint64_t owner;
    alignas(kCacheLine) Uses uses;
  };
  // One CPU's copy of the index, so that a look-up takes no lock that other CPUs take.
  struct alignas(kCacheLine) Shard {
    struct Link {
      Entry* entry;
      uint32_t unreported_uses = 0;
      uint32_t reported_in = 0;  // An epoch.
    };

    absl::Mutex mu;
    absl::flat_hash_map<uint64_t, Link> links ABSL_GUARDED_BY(mu);
  };
  // One table is built at a time, so building never takes more than one worker.
  class Build final : public Task {
   public:
    explicit Build(KeyTables& tables) : tables_(tables) {}
    void Run() override { tables_.FinishBuild(); }

   private:
    KeyTables& tables_;
  };
  struct Order {
    PublicKey key;
    uint64_t owner;
    uint64_t fingerprint;
    uint32_t uses;
    uint32_t epoch;
  };

  std::optional<PublicKey> FindTable(uint64_t fingerprint, uint32_t epoch);
  bool BeginBuild(const Order& order);
  void FinishBuild();
  bool MakeRoom(const Order& order) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void Evict(uint64_t fingerprint) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  const Engine engine_;
  const size_t max_bytes_;
  std::vector<Candidate> candidates_ = std::vector<Candidate>(1 << 14);
  std::vector<Shard> shards_{ShardCount()};
  ShardedCounter hits_;
  ShardedCounter misses_;
  Build build_{*this};

  mutable absl::Mutex mu_;  // Taken before a shard's.
  // By the fingerprint of the owner and the key.
  absl::node_hash_map<uint64_t, Entry> entries_ ABSL_GUARDED_BY(mu_);
  std::optional<Order> building_ ABSL_GUARDED_BY(mu_);
  size_t bytes_ ABSL_GUARDED_BY(mu_) = 0;
};

}  // namespace ecsm::server
