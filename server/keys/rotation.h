// The steps that a key's schedule has ahead of it. They follow from the key alone, so whichever
// server looks at it within a transaction finds the same ones, and a step that was taken is gone.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "keys/stored_key.h"

namespace ecsm::server {

// With the defaults in place of a lead or a retention of 0. Errors name a field of `schedule`.
absl::StatusOr<RotationSchedule> CompleteSchedule(RotationSchedule asked);

struct ScheduledStep {
  // kCountLead adds to the time for which the staged version has been served.
  enum class Kind : uint8_t { kRotate, kPromote, kDisable, kDelete, kCountLead };

  Kind kind;
  uint32_t version;  // 0 for kRotate.
  Millis due;
  bool held = false;                // It cannot be taken as the key is now,
  std::string_view waits_for = {};  // for this reason, unless time alone will release it.

  friend bool operator==(const ScheduledStep&, const ScheduledStep&) = default;
};

// As the history spells it.
std::string_view Name(ScheduledStep::Kind kind);

// The earliest first.
std::vector<ScheduledStep> StepsAhead(const StoredKey& key);
// The earliest that is held, or that is not.
std::optional<ScheduledStep> FirstStep(const StoredKey& key, bool held);

// Counts the time since the last count, but only that during which this server has been serving.
void CountLead(StagedVersion& staged, Millis now, Millis serving_for);

// However late it comes, the wait for the version's deletion starts only now.
absl::Status DisableRetired(StoredKey& key, uint32_t number, Millis now);

// For how long a server has served without a break. It goes by the clock that CountLead reads,
// since the steady one stands still while the machine is suspended.
class ServingTime {
 public:
  // To be told often: a long silence is a break, and so is a step of the clock.
  void StillServing(Millis now);
  void Break(Millis now) { since_ = last_seen_ = now; }
  Millis length() const { return last_seen_ - since_; }

 private:
  Millis since_ = 0;
  Millis last_seen_ = 0;
};

}  // namespace ecsm::server
