#include "keys/rotation.h"

#include <algorithm>
#include <array>

#include "support/refusal.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

using Kind = ScheduledStep::Kind;

constexpr int64_t kHour = 3600;
constexpr int64_t kLongestTime = 24 * kHour * 3660;
// The primary, a staged version and the retired ones have to fit into kMaxEnabledVersions.
constexpr int64_t kMostPeriodsRetained = 12;
// What was served since the last count is lost when every server stops.
constexpr Millis kLongestCount = 600'000;
// After a longer silence, the process was frozen or was waiting for the store.
constexpr Millis kLongestSilence = 5000;

constexpr Millis InMillis(int64_t seconds) { return seconds * 1000; }

void PlanRotation(const StoredKey& key, std::vector<ScheduledStep>& steps) {
  ScheduledStep step = {Kind::kRotate, 0,
                        InMillis(key.versions.back().created + key.schedule->period)};
  if (key.versions.size() >= kMaxVersions) {
    step.waits_for = "an old version to be deleted";
  } else if (key.enabled_versions() >= kMaxEnabledVersions) {
    step.waits_for = "an old version to be disabled";
  }
  step.held = !step.waits_for.empty();
  steps.push_back(step);
}

void PlanPromotion(const StoredKey& key, std::vector<ScheduledStep>& steps) {
  const StagedVersion& staged = key.staged;
  const KeyVersion& version = *key.Find(staged.number);
  const Millis lead = InMillis(key.schedule->lead);
  const Millis left = std::max<Millis>(lead - staged.served, 0);
  const bool begun = staged.counted_to != 0;
  const Millis from =
      begun ? staged.counted_to : std::max(InMillis(version.created), key.schedule->since);

  ScheduledStep step = {Kind::kPromote, version.number, from + left};
  if (version.pending()) {
    step.waits_for = "every server to confirm the version";
  } else if (version.certificates.empty() && !key.primary_version().certificates.empty()) {
    step.waits_for = "a certificate";
  }
  step.held = left > 0 || !step.waits_for.empty();
  steps.push_back(step);
  if (left == 0 || version.pending()) return;
  const Millis stretch = std::min(left, std::clamp<Millis>(lead / 8, 1000, kLongestCount));
  steps.push_back({Kind::kCountLead, version.number, begun ? from + stretch : from});
}

void PlanRetirement(const StoredKey& key, const KeyVersion& version,
                    std::vector<ScheduledStep>& steps) {
  const RotationSchedule& schedule = *key.schedule;
  const Millis end = version.retired + InMillis(schedule.retention);
  if (version.enabled) {
    steps.push_back({Kind::kDisable, version.number, end});
  } else if (schedule.delete_after != 0 && !key.deletion_protected) {
    steps.push_back({Kind::kDelete, version.number,
                     std::max(end, schedule.since) + InMillis(schedule.delete_after)});
  }
}

}  // namespace

absl::StatusOr<RotationSchedule> CompleteSchedule(RotationSchedule asked) {
  for (const auto& [field, seconds] : {std::pair("schedule.period_seconds", asked.period),
                                       {"schedule.lead_seconds", asked.lead},
                                       {"schedule.retention_seconds", asked.retention},
                                       {"schedule.delete_after_seconds", asked.delete_after}}) {
    if (seconds < 0 || seconds > kLongestTime) {
      return BadField(field, "must be neither negative nor over ten years");
    }
  }
  if (asked.period == 0) return BadField("schedule.period_seconds", "is missing");
  const bool has_lead = asked.lead != 0;
  if (!has_lead) asked.lead = std::clamp(asked.period / 2, kHour, 24 * kHour);
  if (asked.retention == 0) asked.retention = asked.period;
  if (asked.lead >= asked.period) {
    return BadField("schedule.lead_seconds",
                    has_lead ? "must be shorter than the period"
                             : "is needed with a period of an hour or less; it must outlast the "
                               "verifiers' caches");
  }
  if (asked.retention > kMostPeriodsRetained * asked.period) {
    return BadField("schedule.retention_seconds",
                    "must be at most 12 periods, since a key has at most 16 enabled versions");
  }
  return asked;
}

std::string_view Name(Kind kind) {
  constexpr std::array<std::string_view, 5> kNames = {"rotate", "promote", "disable", "delete",
                                                      "count_lead"};
  return kNames[static_cast<size_t>(kind)];
}

std::vector<ScheduledStep> StepsAhead(const StoredKey& key) {
  std::vector<ScheduledStep> steps;
  if (!key.schedule || !key.enabled || !key.exists()) return steps;
  (key.staged.number == 0 ? PlanRotation : PlanPromotion)(key, steps);
  for (const KeyVersion& version : key.versions) {
    if (version.retired != 0) PlanRetirement(key, version, steps);
  }
  for (ScheduledStep& step : steps) step.due = std::max(step.due, key.schedule->since);
  std::ranges::stable_sort(steps, {}, &ScheduledStep::due);
  return steps;
}

std::optional<ScheduledStep> FirstStep(const StoredKey& key, bool held) {
  const std::vector<ScheduledStep> steps = StepsAhead(key);
  const auto found = std::ranges::find(steps, held, &ScheduledStep::held);
  return found == steps.end() ? std::nullopt : std::optional(*found);
}

void CountLead(StagedVersion& staged, Millis now, Millis serving_for) {
  if (staged.counted_to != 0) {
    staged.served += std::clamp<Millis>(now - staged.counted_to, 0, serving_for);
  }
  staged.counted_to = now;
}

absl::Status DisableRetired(StoredKey& key, uint32_t number, Millis now) {
  ECSM_RETURN_IF_ERROR(key.Disable(number));
  Millis& retired = std::ranges::find(key.versions, number, &KeyVersion::number)->retired;
  retired = std::max(retired, now - InMillis(key.schedule.value().retention));
  return absl::OkStatus();
}

void ServingTime::StillServing(Millis now) {
  if (now < last_seen_ || now - last_seen_ > kLongestSilence) since_ = now;
  last_seen_ = now;
}

}  // namespace ecsm::server
