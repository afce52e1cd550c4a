// Computes slices on the calling thread, and learns from them what each way costs.
#pragma once

#include <optional>
#include <span>

#include "ecsm/engine.h"
#include "scheduler/costs.h"
#include "scheduler/job.h"
#include "scheduler/planner.h"
#include "support/lazy_table.h"

namespace ecsm::server {

// Told of each decision after it has run, from any thread.
class SliceObserver {
 public:
  virtual ~SliceObserver() = default;
  virtual void SliceRan(Curve curve, Operation operation, const Execution& execution,
                        int lanes) = 0;
};

// Hashing no more than this adds little to the cost of a job's arithmetic.
inline constexpr size_t kSmallMessage = 2 << 10;

// Thread-safe.
class Calculator {
 public:
  Calculator(Engine engine, int max_threads, SliceObserver* observer);

  Costs& CostsOf(CostClass cost_class);

  // The jobs are of one kind, and `team` has plan.way.threads members. Calls no Done.
  Execution Compute(std::span<Job* const> jobs, Plan plan, Team& team);
  // Times `way` on throwaway keys.
  void RunTrial(CostClass cost_class, const Way& way, Team& team);

 private:
  const Engine engine_;
  const int max_threads_;
  SliceObserver* const observer_;
  LazyTable<Costs> costs_;
};

}  // namespace ecsm::server
