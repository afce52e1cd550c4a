// Which work may run together.
#pragma once

#include <cstdint>

#include "scheduler/job.h"

namespace ecsm::server {

// Equal for jobs that may share a slice, whatever their share, connection or key. Auto and
// throughput mode count as one. There are a few thousand kinds.
class WorkKind {
 public:
  static WorkKind OfTasks(Priority priority) { return WorkKind(static_cast<uint64_t>(priority)); }

  static WorkKind Of(const Job& job) {
    const Schedule& schedule = job.schedule;
    const CostClass cost_class = job.cost_class();
    uint64_t digits = 0;
    for (const int digit :
         {static_cast<int>(cost_class.curve), static_cast<int>(cost_class.operation),
          static_cast<int>(cost_class.variant), schedule.mode == Mode::kLatency ? 1 : 0,
          schedule.strategy ? static_cast<int>(*schedule.strategy) : 0, schedule.threads,
          static_cast<int>(job.priority)}) {
      digits = digits << 8 | static_cast<uint64_t>(digit);
    }
    return WorkKind(digits);
  }

  Priority priority() const { return static_cast<Priority>(digits_ & 0xff); }
  // Of jobs. Asking a job itself would read cache lines that another core has written.
  CostClass cost_class() const {
    return {static_cast<Curve>(digits_ >> 48), static_cast<Operation>(digits_ >> 40 & 0xff),
            static_cast<Variant>(digits_ >> 32 & 0xff)};
  }
  bool holds_tasks() const { return digits_ >> 8 == 0; }
  uint64_t number() const { return digits_; }

  friend auto operator<=>(WorkKind, WorkKind) = default;

 private:
  explicit WorkKind(uint64_t digits) : digits_(digits) {}

  uint64_t digits_;  // Of a byte each.
};

}  // namespace ecsm::server
