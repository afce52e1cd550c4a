// The scheduler's calls into the core.
#include "scheduler/calculator.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "scheduler/trial.h"

namespace ecsm::server {
namespace {

// Whether a job that has run did the work that a trial does: no less, as when a malformed signature
// or digest is turned away before the kernel, and not much more.
bool ResemblesATrial(const Job* job) {
  // Only a verification that succeeds is sure to have reached a kernel. Its verdict is public.
  const auto* verify = std::get_if<VerifyOp>(&job->op);
  return std::visit([](const auto& op) { return op.status.ok(); }, job->op) &&
         (verify == nullptr || verify->valid) && job->bytes_to_hash <= kSmallMessage;
}

}  // namespace

Calculator::Calculator(Engine engine, int max_threads, SliceObserver* observer)
    : engine_(std::move(engine)),
      max_threads_(max_threads),
      observer_(observer),
      costs_(CostClass::Count()) {}

Costs& Calculator::CostsOf(CostClass cost_class) {
  if (Costs* known = costs_.Find(cost_class.index())) return *known;
  return costs_.Get(cost_class.index(), cost_class.Methods(engine_), max_threads_);
}

Execution Calculator::Compute(std::span<Job* const> jobs, Plan plan, Team& team) {
  const Job& first = *jobs.front();
  plan.operations = static_cast<int>(jobs.size());
  Execution execution{.mode = plan.mode,
                      .strategy = plan.way.strategy,
                      .batch_size = plan.operations,
                      .start = Clock::now(),
                      .end = {}};
  std::visit(
      [&]<typename Op>(const Op&) {
        absl::InlinedVector<Op*, Engine::kFullBatch> ops;
        for (Job* job : jobs) ops.push_back(&std::get<Op>(job->op));
        engine_.Run<Op>(first.curve, plan.way.strategy, team, ops);
      },
      first.op);
  execution.end = Clock::now();
  execution.threads = team.threads_used();
  if (observer_ != nullptr) {
    observer_->SliceRan(first.curve, first.operation(), execution, plan.way.lanes);
  }
  if (!first.schedule.strategy && std::ranges::all_of(jobs, ResemblesATrial)) {
    CostsOf(first.cost_class()).AddLive(plan, execution.end - execution.start, execution.end);
  }
  return execution;
}

void Calculator::RunTrial(CostClass cost_class, const Way& way, Team& team) {
  if (const std::optional<TrialTimes> times = TimeTrial(engine_, cost_class, way, team)) {
    CostsOf(cost_class).AddTrial(way, *times);
  }
}

}  // namespace ecsm::server
