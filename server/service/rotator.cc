#include "service/rotator.h"

#include <chrono>

#include "absl/time/clock.h"
#include "keys/deleted_keys.h"
#include "support/samples.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

using Kind = ScheduledStep::Kind;

constexpr absl::Duration kTickPause = absl::Milliseconds(500);
// As long as the pause, so that the store's lock is free for callers half of the time.
constexpr std::chrono::milliseconds kWorkInATick{500};
constexpr size_t kNamesAtOnce = 64;
constexpr std::string_view kPeer = "schedule";

Millis NowInMillis() { return absl::ToUnixMillis(absl::Now()); }

absl::Status NothingDue() { return absl::AbortedError("the key has no step that is due"); }

}  // namespace

Repeater Rotator::Start() {
  return {kTickPause, [this] { Tick(); }};
}

void Rotator::Tick() {
  serving_.StillServing(NowInMillis());
  // A server whose health fails is sent no verifiers.
  if (!keyring_.Health().ok()) serving_.Break(NowInMillis());
  absl::Status status = keyring_.CheckReachable();
  if (status.ok()) status = MeasureDelay();
  if (status.ok()) status = TakeDueSteps();
  if (!status.ok()) serving_.Break(NowInMillis());  // The keyring reports a store that is lost.
}

absl::Status Rotator::MeasureDelay() {
  return keyring_.keys().store().Read([this](StoreReader& reader) -> absl::Status {
    const Millis now = NowInMillis();
    ECSM_ASSIGN_OR_RETURN(const std::optional<Millis> step, reader.Lowest(kStepTag));
    ECSM_ASSIGN_OR_RETURN(const std::optional<Millis> held, reader.Lowest(kHeldStepTag));
    overdue_ = now - std::min({now, step.value_or(now), held.value_or(now)});
    any_due_ = step && *step <= now;
    return absl::OkStatus();
  });
}

absl::Status Rotator::TakeDueSteps() {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point end = Clock::now() + kWorkInATick;
  while (any_due_) {
    absl::StatusOr<std::vector<std::string>> names;
    ECSM_RETURN_IF_ERROR(keyring_.keys().store().Read([&](StoreReader& reader) {
      names = reader.Due(kStepTag, NowInMillis(), passed_over_.size() + kNamesAtOnce);
      return names.status();
    }));
    std::erase_if(*names, [this](const auto& name) { return passed_over_.contains(name); });
    any_due_ = !names->empty();
    for (const std::string& name : *names) {
      if (Clock::now() > end) return absl::OkStatus();
      const absl::Status status = TakeStep(name);
      if (absl::IsUnavailable(status)) return status;
      if (!status.ok()) passed_over_.insert(name);
      if (!absl::IsAborted(status)) failure_.Update(status);
    }
  }
  passed_over_.clear();
  condition_.Report(std::exchange(failure_, {}));
  return absl::OkStatus();
}

absl::Status Rotator::TakeStep(const std::string& name) {
  ECSM_ASSIGN_OR_RETURN(const StoredKey seen, keyring_.keys().Get(name));
  const std::optional<ScheduledStep> first = FirstStep(seen, /*held=*/false);
  if (!first || first->due > NowInMillis()) return NothingDue();
  const ScheduledStep step = *first;
  const bool shows = step.kind != Kind::kCountLead;

  KeyChange change;
  change.name = name;
  if (shows) change.operations.push_back({Name(step.kind)});
  change.origin.peer = kPeer;
  change.edit = [&](KeyTransaction& transaction, StoredKey& key) -> absl::StatusOr<uint32_t> {
    if (FirstStep(key, /*held=*/false) != step) return NothingDue();
    serving_.StillServing(NowInMillis());
    return Edit(step, transaction, key);
  };
  // Nobody waits for an answer, so the keyring's sweep confirms a new version.
  ECSM_ASSIGN_OR_RETURN(const Committed committed, keyring_.Apply(change));
  if (!shows) return absl::OkStatus();
  ++taken_.at(static_cast<size_t>(step.kind));
  audit_.Record({.event = "change",
                 .operation = Name(step.kind),
                 .peer = kPeer,
                 .key = name,
                 .version = committed.version});
  return absl::OkStatus();
}

absl::StatusOr<uint32_t> Rotator::Edit(const ScheduledStep& step, KeyTransaction& transaction,
                                       StoredKey& key) const {
  switch (step.kind) {
    case Kind::kRotate: {
      ECSM_ASSIGN_OR_RETURN(KeyPair pair, KeyPair::Generate(engine_, key.curve));
      ECSM_RETURN_IF_ERROR(key.AddVersion(std::move(pair), transaction.now()));
      return key.last_number;
    }
    case Kind::kPromote:
      ECSM_RETURN_IF_ERROR(key.Promote(step.version));
      break;
    case Kind::kDisable:
      ECSM_RETURN_IF_ERROR(DisableRetired(key, step.version, transaction.now_in_millis()));
      break;
    case Kind::kDelete:
      ECSM_RETURN_IF_ERROR(
          SetAside(transaction, key, step.version, absl::FromChrono(keyring_.options().retention)));
      break;
    case Kind::kCountLead:
      CountLead(key.staged, transaction.now_in_millis(), serving_.length());
      break;
  }
  return step.version;
}

std::vector<prometheus::MetricFamily> Rotator::Collect() const {
  prometheus::MetricFamily steps =
      CounterFamily("ecsm_rotation_steps_total", "Scheduled steps that this server took");
  for (size_t kind = 0; kind < taken_.size(); ++kind) {
    AddSample(steps, {{"step", std::string(Name(static_cast<Kind>(kind)))}}, taken_[kind].load());
  }
  return {std::move(steps),
          LoneGauge("ecsm_rotation_overdue_seconds",
                    "How long the most overdue step of any key's schedule has waited",
                    overdue_ / 1000)};
}

}  // namespace ecsm::server
