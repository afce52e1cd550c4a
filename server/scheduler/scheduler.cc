// The workers' loop: take a turn from the backlog, ask the planner, compute, answer, charge.
#include "scheduler/scheduler.h"

#include <pthread.h>

#include <algorithm>

#include "scheduler/cpu_budget.h"

namespace ecsm::server {
namespace {

// What a task, or a job whose way is not measured, is charged until it has run.
constexpr Nanos kGuess = std::chrono::microseconds(100);

// Divides the time of a turn among its shares, as their estimates do.
void Apportion(Nanos time, Backlog::Turn& turn) {
  Nanos estimate{0};
  for (const Backlog::Portion& portion : turn) estimate += portion.estimate;
  const double scale = std::chrono::duration<double>(time) / estimate;
  for (Backlog::Portion& portion : turn) {
    portion.cost = std::chrono::duration_cast<Nanos>(portion.estimate * scale);
    portion.account->worker_nanos.fetch_add(portion.cost.count(), std::memory_order_relaxed);
  }
}

}  // namespace

Scheduler::Scheduler(Engine engine, Options options)
    : options_(options), calculator_(std::move(engine), options.workers, options.observer) {
  const Lock lock(mu_);
  for (int i = 0; i < options.workers; ++i) {
    Worker& worker =
        workers_.emplace_back(options.spin, options.dedicated_cores && i < options.spare_cpus);
    idle_.Add(worker);
    threads_.emplace_back([this, &worker] { Loop(worker); });
  }
}

Scheduler::~Scheduler() {
  {
    const Lock lock(mu_);
    stopping_ = true;
    Rouse(Publish());
  }
  threads_.clear();
}

void Scheduler::Calibrate(std::span<const Curve> curves, Clock::time_point deadline) {
  Assignment trial;
  for (const Curve curve : curves) {
    for (const Operation operation : kAllOperations) {
      // One trial for each way. This thread stands in for a worker.
      size_t ways = CostsOf({curve, operation}).Expected({}, workers()).size();
      while (ways-- > 0 && Clock::now() < deadline) {
        {
          const Lock lock(mu_);
          if (!AssignTrial({curve, operation}, workers(), trial)) break;
        }
        Perform(trial);
        const Lock lock(mu_);
        Conclude(trial);
      }
    }
  }
}

void Scheduler::Loop(Worker& self) {
  pthread_setname_np(pthread_self(), "ecsm-worker");
  Assignment assignment;
  Outbox outbox{this};
  outbox_ = &outbox;
  for (bool resting = true, stopped = false; !stopped;) {
    if (resting) {
      self.Rest();
    } else {
      self.BeginWork();
      Perform(assignment);
    }
    WorkerList roused;
    {
      const Lock lock(mu_);
      if (self.lent()) continue;
      if (resting) {
        idle_.Remove(self);
        if (!self.polls()) wake_time_ = self.wake_time();
      }
      for (const Backlog::Delivery& delivery : outbox.deliveries) backlog_.Push(delivery);
      outbox.deliveries.clear();
      Conclude(assignment);
      resting = !Assign(assignment);
      stopped = resting && stopping_;
      if (resting && !stopped) idle_.Add(self);
      roused = Publish();
    }
    Rouse(roused);
  }
  outbox_ = nullptr;
}

// False if there is nothing to do.
bool Scheduler::Assign(Assignment& next) {
  if (backlog_.empty()) {
    for (; !trials_due_.empty() && !in_trial_ && !stopping_; trials_due_.pop_back()) {
      if (AssignTrial(trials_due_.back(), idle_.size() + 1, next)) return true;
    }
    return false;
  }
  const Backlog::Head head = backlog_.Next();
  if (head.kind.holds_tasks()) {
    next.task = true;
    backlog_.Take(1, kGuess, next.turn);
    return true;
  }
  // Trials wait for idle time, but a backlog may never leave any, and needs the costs most.
  if (head.gathered == 1 || !AssignTrial(head.kind.cost_class(), 1, next)) {
    AssignJobs(head, next);
  }
  return true;
}

// False unless a trial on at most `threads` is due. They run one at a time, to leave the other
// workers to the callers.
bool Scheduler::AssignTrial(CostClass cost_class, int threads, Assignment& next) {
  Costs& costs = CostsOf(cost_class);
  const Clock::time_point now = Clock::now();
  if (in_trial_ || !costs.TrialDue(now, threads)) return false;
  const std::optional<Way> way = costs.TakeTrial(now, threads);
  if (!way) return false;
  in_trial_ = true;
  next.trial = cost_class;
  next.plan.way = *way;
  next.helpers = idle_.Borrow(way->threads - 1);
  return true;
}

void Scheduler::AssignJobs(const Backlog::Head& head, Assignment& next) {
  const CostClass cost_class = head.kind.cost_class();
  const Clock::time_point now = Clock::now();
  if (CostsOf(cost_class).TrialDue(now, workers()) &&
      std::ranges::find(trials_due_, cost_class) == trials_due_.end()) {
    trials_due_.push_back(cost_class);
  }
  next.plan = PlanFor(head, now, idle_.awake());
  const auto& [mode, way, operations] = next.plan;
  const Nanos each = way.measured() ? way.Cost(operations) / operations : kGuess;
  backlog_.Take(operations, each * way.threads, next.turn);
  next.helpers = idle_.Borrow(way.threads - 1);
}

Plan Scheduler::PlanFor(const Backlog::Head& head, Clock::time_point now, int awake) {
  const Job& first = static_cast<Job&>(head.first);
  const Clock::time_point deadline = first.cancellation->deadline;
  // A network thread that leads a team takes the place of one worker.
  const Load load{.gathered = head.gathered,
                  .backlog = backlog_.demand(),
                  .idle = std::min(idle_.size(), workers() - 1),
                  .awake = awake,
                  .time_left = deadline > now ? deadline - now : Nanos::max(),
                  .grain = head.grain};
  const int threads = first.schedule.strategy ? first.schedule.threads : load.idle + 1;
  const Ways ways = CostsOf(head.kind.cost_class()).Expected(now, threads, wake_time_);
  return Decide(first.schedule, ways, load);
}

void Scheduler::Conclude(Assignment& done) {
  if (done.trial) in_trial_ = false;
  done.trial.reset();
  done.task = false;
  idle_.GiveBack(done.helpers);
  backlog_.Settle(done.turn);
}

WorkerList Scheduler::Publish(int at_least) {
  const bool has_room = backlog_.empty() && idle_.size() > 0;
  if (has_room_.load(std::memory_order_relaxed) != has_room) {
    has_room_.store(has_room, std::memory_order_relaxed);
  }
  return idle_.Call(stopping_ ? workers() : std::max(backlog_.demand(), at_least));
}

void Scheduler::Rouse(const WorkerList& workers, bool for_team) {
  for (Worker* worker : workers) worker->Rouse(for_team);
}

void Scheduler::Perform(Assignment& assignment) {
  if (assignment.trial) {
    const absl::InlinedVector<Helper*, kMaxThreads> helpers(assignment.helpers.begin(),
                                                            assignment.helpers.end());
    Team team(helpers, {.wait_for_helpers = true, .spin = options_.spin});
    return calculator_.RunTrial(*assignment.trial, assignment.plan.way, team);
  }
  // Processor time, so that no share pays for a turn in which the thread was preempted.
  const Nanos start = ThreadCpuTime();
  Nanos helpers_time{0};
  if (assignment.task) {
    static_cast<Task&>(assignment.turn.front().work.front()).Run();
  } else {
    helpers_time = PerformJobs(assignment);
  }
  Apportion(ThreadCpuTime() - start + helpers_time, assignment.turn);
}

// Returns the time for which it held helpers, summed over them.
Nanos Scheduler::PerformJobs(Assignment& assignment) {
  absl::InlinedVector<Job*, Engine::kFullBatch> taken;
  for (const Backlog::Portion& portion : assignment.turn) {
    portion.work.ForEach([&](Work& work) { taken.push_back(&static_cast<Job&>(work)); });
  }
  const std::span<Job* const> jobs = DropUnwanted({taken.data(), taken.size()});
  if (jobs.empty()) return Nanos(0);

  // With fewer jobs than were planned for, another way may be quicker.
  Plan& plan = assignment.plan;
  const Job& first = *jobs.front();
  if (std::ssize(jobs) < plan.operations && !first.schedule.strategy) {
    plan = Decide({Mode::kThroughput, std::nullopt},
                  CostsOf(first.cost_class()).Expected(Clock::now()),
                  {.gathered = static_cast<int>(jobs.size())});
  }

  // Only a pinned strategy asks for more helpers than there are idle workers.
  const int helper_count = plan.way.threads - 1;
  absl::InlinedVector<Helper*, kMaxThreads> helpers(assignment.helpers.begin(),
                                                    assignment.helpers.end());
  if (std::ssize(helpers) < helper_count && !assignment.spare_threads) {
    assignment.spare_threads =
        std::make_unique<HelperPool>(kMaxThreads - 1, std::chrono::seconds(0));
  }
  for (size_t i = 0; std::ssize(helpers) < helper_count; ++i) {
    helpers.push_back(assignment.spare_threads->helpers()[i]);
  }
  Team team(helpers,
            {.wait_for_helpers = first.schedule.strategy.has_value(), .spin = options_.spin});
  computing_.fetch_add(1, std::memory_order_relaxed);
  const Execution execution = calculator_.Compute(jobs, plan, team);
  computing_.fetch_sub(1, std::memory_order_relaxed);

  // Before the answer, so that the caller's next request finds the helpers idle.
  if (!assignment.helpers.empty()) {
    WorkerList roused;
    {
      const Lock lock(mu_);
      idle_.GiveBack(assignment.helpers);
      roused = Publish();
    }
    Rouse(roused);
  }
  for (Job* job : jobs) job->Done(execution);
  return (execution.end - execution.start) * helper_count;
}

}  // namespace ecsm::server
