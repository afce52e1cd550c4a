// KeyAdmin's changes to what goes with a key: its details, its protection and its schedule.
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "keys/rotation.h"
#include "service/key_admin_plan.h"
#include "support/status_macros.h"

namespace ecsm::server {

void KeyAdmin::UpdateKey(const Caller& caller, UpdateKeyRequest request, Wanted wanted,
                         const Done<ChangedKey>& done) {
  ChangeKeyRequest change = request.change;
  const auto planner = [asked = std::move(request)]() -> absl::StatusOr<Plan> {
    const KeyDetails given = {asked.description.value_or(""), asked.labels};
    ECSM_RETURN_IF_ERROR(CheckDetails(given));
    for (const std::string& name : asked.remove_labels) {
      if (asked.labels.contains(name)) return BadField("remove_labels", "has one that is also set");
    }
    return Plan{absl::StrCat(asked.description.has_value(), absl::StrJoin(asked.remove_labels, " "),
                             "\n", ArgumentsOf(given)),
                [asked](KeyTransaction&, StoredKey& key) -> absl::StatusOr<uint32_t> {
                  KeyDetails& details = key.details;
                  if (asked.description) details.description = *asked.description;
                  for (const std::string& name : asked.remove_labels) details.labels.erase(name);
                  for (const auto& [name, value] : asked.labels) details.labels[name] = value;
                  ECSM_RETURN_IF_ERROR(CheckLabels(details.labels));
                  return 0;
                }};
  };
  Change(caller, std::move(change), {{Action::kUpdate}}, planner, std::move(wanted), done);
}

void KeyAdmin::ProtectKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                          const Done<ChangedKey>& done) {
  const auto edit = [](KeyTransaction&, StoredKey& key, uint32_t) {
    key.deletion_protected = true;
    return absl::OkStatus();
  };
  ChangeVersion(caller, std::move(request), {Action::kProtect}, edit, std::move(wanted), done);
}

void KeyAdmin::UnprotectKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                            const Done<ChangedKey>& done) {
  const auto edit = [](KeyTransaction&, StoredKey& key, uint32_t) {
    key.deletion_protected = false;
    return absl::OkStatus();
  };
  ChangeVersion(caller, std::move(request), {Action::kUnprotect}, edit, std::move(wanted), done);
}

void KeyAdmin::SetKeySchedule(const Caller& caller, SetKeyScheduleRequest request, Wanted wanted,
                              const Done<ChangedKey>& done) {
  const std::optional<RotationSchedule> asked = request.schedule;
  if (asked && asked->delete_after != 0) {
    const absl::Status allowed = Require(caller, Action::kDelete, request.change.name);
    if (!allowed.ok()) return done(allowed);
  }
  const auto planner = [this, asked]() -> absl::StatusOr<Plan> {
    std::optional<RotationSchedule> schedule;
    std::string arguments;
    if (asked) {
      ECSM_ASSIGN_OR_RETURN(const RotationSchedule whole, CompleteSchedule(*asked));
      arguments =
          absl::StrJoin({whole.period, whole.lead, whole.retention, whole.delete_after}, " ");
      schedule = whole;
    }
    return Plan{std::move(arguments),
                [this, schedule](KeyTransaction&, StoredKey& key) -> absl::StatusOr<uint32_t> {
                  if (schedule) ECSM_RETURN_IF_ERROR(CheckMayGenerate(key));
                  key.SetSchedule(schedule);
                  return 0;
                }};
  };
  const Step step = {Action::kSchedule, {asked ? "schedule" : "unschedule"}};
  Change(caller, std::move(request.change), {step}, planner, std::move(wanted), done);
}

}  // namespace ecsm::server
