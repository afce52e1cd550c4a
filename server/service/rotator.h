// Takes the steps of the keys' schedules as they fall due. Every server has one.
#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <set>
#include <string>

#include "audit/audit_log.h"
#include "keys/keyring.h"
#include "keys/rotation.h"

namespace ecsm::server {

class Rotator final : public prometheus::Collectable {
 public:
  Rotator(const Engine& engine, Keyring& keyring, AuditLog& audit)
      : engine_(engine), keyring_(keyring), audit_(audit) {}

  // A lead counts only while verifiers can fetch keys, so it runs while the doors are open.
  [[nodiscard]] Repeater Start();

  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  void Tick();
  absl::Status MeasureDelay();
  absl::Status TakeDueSteps();
  // ABORTED if the key has none that is due, as when another server has just taken it.
  absl::Status TakeStep(const std::string& name);
  absl::StatusOr<uint32_t> Edit(const ScheduledStep& step, KeyTransaction& transaction,
                                StoredKey& key) const;

  const Engine& engine_;
  Keyring& keyring_;
  AuditLog& audit_;
  std::atomic<Millis> overdue_ = 0;
  std::array<std::atomic<uint64_t>, static_cast<size_t>(ScheduledStep::Kind::kCountLead)> taken_{};
  Condition condition_{"a scheduled step failed, and will be tried again",
                       "scheduled steps no longer fail"};

  // Of the thread that ticks.
  ServingTime serving_;
  bool any_due_ = false;
  // Since no step was last due, so that keys that fail do not stand in the way of the others.
  std::set<std::string> passed_over_;
  absl::Status failure_;
};

}  // namespace ecsm::server
