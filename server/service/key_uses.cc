#include "service/key_uses.h"

#include <array>
#include <bit>

#include "absl/time/clock.h"

namespace ecsm::server {
namespace {

// An interval with more lines than this ends early.
constexpr size_t kMaxUnaudited = 20'000;

// What is counted apart is this, the key's name and the identity.
struct UseHead {
  uint32_t version;
  uint16_t name_bytes;
  uint8_t operation;
  uint8_t code;
};
using HeadBytes = std::array<char, sizeof(UseHead)>;

struct UnpackedUse {
  explicit UnpackedUse(std::string_view packed) {
    HeadBytes bytes{};
    packed.copy(bytes.data(), bytes.size());
    head = std::bit_cast<UseHead>(bytes);
    name = packed.substr(bytes.size(), head.name_bytes);
    identity = packed.substr(bytes.size() + head.name_bytes);
  }

  absl::StatusCode code() const { return static_cast<absl::StatusCode>(head.code); }

  UseHead head{};
  std::string_view name;
  std::string_view identity;
};

}  // namespace

KeyUses::KeyUses(Keyring& keyring, AuditLog& audit, Options options)
    : keyring_(keyring), audit_(audit), options_(options), last_uses_(keyring.keys().store()) {
  gatherer_.emplace(absl::Seconds(1), [this] {
    Gather();
    AuditCounts(/*at_once=*/false);
  });
  writer_.emplace(options_.write_every, [this] { Write(); });
}

KeyUses::~KeyUses() {
  gatherer_.reset();
  writer_.reset();
  Gather();
  AuditCounts(/*at_once=*/true);
  Write();
}

void KeyUses::LookedUp(const Caller& caller, Operation operation, KeyRef key,
                       const absl::Status& outcome) {
  if (options_.audit_each) caller.Record("use", Name(operation), key.name, key.version, outcome);
  if (!outcome.ok() && audits_counts()) Count(caller, operation, key, outcome.code());
}

void KeyUses::Count(const Caller& caller, Operation operation, KeyRef key, absl::StatusCode code) {
  const auto head = std::bit_cast<HeadBytes>(
      UseHead{key.version, static_cast<uint16_t>(key.name.size()), static_cast<uint8_t>(operation),
              static_cast<uint8_t>(code)});
  Shard& shard = shards_[ShardOfThisCpu()];
  const Lock lock(shard.mu);
  shard.scratch.assign(head.data(), head.size()).append(key.name).append(caller.identity().name);
  ++shard.counts[shard.scratch];
}

void KeyUses::Gather() {
  const int64_t now = absl::ToUnixSeconds(absl::Now());
  // Throughout, so that nobody reads while another thread has counts in its hands.
  const Lock lock(mu_);
  for (Shard& shard : shards_) {
    Counts counts;
    {
      const Lock shard_lock(shard.mu);
      counts.swap(shard.counts);
    }
    for (const auto& [packed, count] : counts) {
      if (audits_counts()) unaudited_[packed] += count;
      const UnpackedUse use(packed);
      if (use.code() != absl::StatusCode::kOk) continue;
      last_uses_.Note({std::string(use.name), use.head.version, std::string(use.identity), now});
    }
  }
}

void KeyUses::AuditCounts(bool at_once) {
  const absl::Time now = absl::Now();
  Counts counts;
  absl::Time since;
  {
    const Lock lock(mu_);
    const bool due = now - unaudited_since_ >= options_.audit_counts_every;
    if (!at_once && !due && unaudited_.size() < kMaxUnaudited) return;
    counts.swap(unaudited_);
    since = std::exchange(unaudited_since_, now);
  }
  for (const auto& [packed, count] : counts) {
    const UnpackedUse use(packed);
    audit_.Record({.event = "uses",
                   .operation = Name(static_cast<Operation>(use.head.operation)),
                   .identity = use.identity,
                   .key = use.name,
                   .version = use.head.version,
                   .outcome = absl::Status(use.code(), ""),
                   .count = count,
                   .since = since});
  }
}

void KeyUses::Write() {
  if (keyring_.CheckReachable().ok()) writing_.Report(Latest().Write());
}

LastUses& KeyUses::Latest() {
  Gather();
  return last_uses_;
}

}  // namespace ecsm::server
