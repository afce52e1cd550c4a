// The workers' loop: take a turn from the backlog, ask the policy, compute, answer.
#include "scheduler/scheduler.h"

#include <pthread.h>

#include <algorithm>

#include "scheduler/trial.h"

namespace ecsm::server {
namespace {

// Hashing this much takes a good part of a slice, so a slice takes no more jobs after it.
constexpr size_t kBytesToASlice = 256 << 10;
// Jobs that hash more than this, on average, say little about the cost of their arithmetic.
constexpr size_t kSmallMessage = 2 << 10;
// A hand-off to a worker costs about this much in waking and cold caches.
constexpr Nanos kHandOff = std::chrono::microseconds(40);

}  // namespace

Scheduler::Scheduler(Engine engine, Options options)
    : engine_(std::move(engine)),
      options_(options),
      workers_(static_cast<size_t>(options.workers)) {
  for (Worker& worker : workers_) idle_.push_back(&worker);
  for (Worker& worker : workers_) threads_.emplace_back([this, &worker] { Loop(worker); });
}

Scheduler::~Scheduler() {
  Lock lock(mu_);
  stopping_ = true;
  UnlockAndRouse(lock);
  threads_.clear();
}

void Scheduler::Calibrate(std::span<const Curve> curves, Clock::time_point deadline) {
  Lock lock(mu_);
  for (const Curve curve : curves) {
    for (const Operation operation : kAllOperations) {
      // One trial for each way. This thread stands in for a worker.
      size_t ways = CostsOf({curve, operation}).Expected(deadline, {}).size();
      while (ways-- > 0 && Clock::now() < deadline) {
        RunTrial(lock, {curve, operation}, options_.workers);
      }
    }
  }
}

void Scheduler::Submit(std::span<Job* const> jobs) {
  Lock lock(mu_);
  for (Job* job : jobs) backlog_.Push(*job);
  UnlockAndRouse(lock);
}

void Scheduler::Submit(Task& task, Priority priority) {
  Lock lock(mu_);
  backlog_.Push(task, priority);
  UnlockAndRouse(lock);
}

void Scheduler::RunOrSubmit(Job& job) {
  Lock lock(mu_);
  int threads = 1;
  if (backlog_.size() == 0 && !idle_.empty()) {
    const Clock::time_point now = Clock::now();
    const CostClass cost_class = job.cost_class();
    const int others = static_cast<int>(idle_.size()) - 1;
    const std::span<const Way> ways = CostsOf(cost_class).Expected(now, wake_time_.value());
    const Plan alone = Decide(job.schedule, ways, {});
    if (alone.way.threads == 1 && alone.way.measured() && alone.way.first < kHandOff &&
        job.bytes_to_hash <= kSmallMessage && !job.cancellation->ReasonToDrop(now)) {
      lock.unlock();
      Team team;
      Job* const jobs[] = {&job};
      const Execution execution = Compute(jobs, alone, team);
      job.Done(execution);
      lock.lock();
      CostsOf(cost_class).AddLive(alone, execution.end - execution.start, execution.end);
      return;
    }
    // The helpers that this job will want wake up alongside its worker, not after it.
    threads = Decide(job.schedule, ways, {.idle = others, .awake = others}).way.threads;
  }
  backlog_.Push(job);
  UnlockAndRouse(lock, threads);
}

void Scheduler::Loop(Worker& self) {
  pthread_setname_np(pthread_self(), "ecsm-worker");
  Desk desk;
  Lock lock(mu_);
  Rest(lock, self);
  for (;;) {
    if (backlog_.size() > 0) {
      Serve(lock, desk);
    } else if (stopping_) {
      return;
    } else if (!recently_used_.empty()) {
      const CostClass cost_class = recently_used_.back();
      recently_used_.pop_back();
      if (RunTrial(lock, cost_class, static_cast<int>(idle_.size()) + 1)) NoteUse(cost_class);
    } else {
      idle_.push_back(&self);
      Rest(lock, self);
    }
  }
}

// Returns when there is something to do, with the worker out of idle_.
void Scheduler::Rest(Lock& lock, Worker& self) {
  // A worker that was roused and finds no work is about to be asked for help.
  for (bool expecting = false;; expecting = true) {
    lock.unlock();
    self.Rest(options_.spin, expecting && !self.lent());
    lock.lock();
    self.ClearRouse();
    if (const Nanos time = self.TakeWakeTime(); time > Nanos(0)) wake_time_.Add(time);
    if (!self.lent() && (backlog_.size() > 0 || stopping_)) break;
  }
  std::erase(idle_, &self);
}

void Scheduler::Serve(Lock& lock, Desk& desk) {
  Backlog::Queue& queue = backlog_.Next();
  if (!queue.holds_tasks()) return ServeJobs(lock, desk, queue);
  Task& task = static_cast<Task&>(backlog_.Pop(queue));
  UnlockAndRouse(lock);
  const Clock::time_point start = Clock::now();
  task.Run();
  const Nanos time = Clock::now() - start;
  lock.lock();
  backlog_.Charge(queue, time);
}

void Scheduler::ServeJobs(Lock& lock, Desk& desk, Backlog::Queue& queue) {
  const Job& first = queue.first_job();
  const CostClass cost_class = first.cost_class();
  const Schedule schedule = first.schedule;
  // Trials wait for idle time, but a backlog may never leave any, and needs the costs most.
  if (queue.size() > 1 && RunTrial(lock, cost_class, 1)) return;

  const Clock::time_point now = Clock::now();
  const Load load{.gathered = queue.size(),
                  .backlog = backlog_.size(),
                  .idle = static_cast<int>(idle_.size()),
                  .awake = static_cast<int>(std::ranges::count_if(idle_, &Worker::awake)),
                  .time_left = first.cancellation->deadline > now
                                   ? first.cancellation->deadline - now
                                   : Nanos::max()};
  Plan plan = Decide(schedule, CostsOf(cost_class).Expected(now, wake_time_.value()), load);

  desk.jobs.clear();
  desk.dropped.clear();
  size_t bytes = 0;
  while (queue.size() > 0 && std::ssize(desk.jobs) < plan.operations && bytes < kBytesToASlice &&
         desk.dropped.size() < Engine::kFullBatch) {
    Job& job = static_cast<Job&>(backlog_.Pop(queue));
    if (const std::optional<DropReason> reason = job.cancellation->ReasonToDrop(now)) {
      desk.dropped.emplace_back(&job, *reason);
    } else {
      desk.jobs.push_back(&job);
      bytes += job.bytes_to_hash;
    }
  }
  plan.operations = static_cast<int>(desk.jobs.size());
  const int helper_count = desk.jobs.empty() ? 0 : plan.way.threads - 1;
  const Workers borrowed = Borrow(helper_count);
  NoteUse(cost_class);
  UnlockAndRouse(lock);

  for (const auto& [job, reason] : desk.dropped) job->Dropped(reason);
  if (desk.jobs.empty()) return lock.lock();

  // Only a pinned strategy asks for more helpers than there are idle workers.
  absl::InlinedVector<Helper*, kMaxThreads> helpers(borrowed.begin(), borrowed.end());
  if (std::ssize(helpers) < helper_count && !desk.spare_threads) {
    desk.spare_threads = std::make_unique<HelperPool>(kMaxThreads - 1, std::chrono::seconds(0));
  }
  for (size_t i = 0; std::ssize(helpers) < helper_count; ++i) {
    helpers.push_back(desk.spare_threads->helpers()[i]);
  }
  Team team(helpers, TeamOptions(schedule.strategy.has_value()));
  const Execution execution = Compute(desk.jobs, plan, team);
  if (!borrowed.empty()) {
    lock.lock();
    GiveBack(borrowed);
    UnlockAndRouse(lock);
  }
  for (Job* job : desk.jobs) job->Done(execution);

  lock.lock();
  const Nanos time = execution.end - execution.start;
  backlog_.Charge(queue, time * plan.way.threads);
  const bool typical = bytes <= kSmallMessage * desk.jobs.size() && !schedule.strategy;
  if (typical) CostsOf(cost_class).AddLive(plan, time, execution.end);
}

// Runs one trial of this kind on at most `threads`, if one is due.
bool Scheduler::RunTrial(Lock& lock, CostClass cost_class, int threads) {
  const std::optional<Way> way = CostsOf(cost_class).TakeTrial(Clock::now(), threads);
  if (!way) return false;
  const Workers borrowed = Borrow(way->threads - 1);
  UnlockAndRouse(lock);
  const absl::InlinedVector<Helper*, kMaxThreads> helpers(borrowed.begin(), borrowed.end());
  Team team(helpers, TeamOptions(true));
  const std::optional<TrialTimes> times = TimeTrial(engine_, cost_class, *way, team);
  lock.lock();
  if (times) CostsOf(cost_class).AddTrial(*way, *times);
  GiveBack(borrowed);
  UnlockAndRouse(lock);
  lock.lock();
  return true;
}

void Scheduler::NoteUse(CostClass cost_class) {
  if (std::ranges::find(recently_used_, cost_class) == recently_used_.end()) {
    recently_used_.push_back(cost_class);
  }
}

Costs& Scheduler::CostsOf(CostClass cost_class) {
  if (const auto found = costs_.find(cost_class); found != costs_.end()) return found->second;
  return costs_.try_emplace(cost_class, cost_class.Methods(engine_), options_.workers)
      .first->second;
}

// Up to `count` idle workers, those that are awake first.
Scheduler::Workers Scheduler::Borrow(int count) {
  Workers borrowed;
  while (std::ssize(borrowed) < count && !idle_.empty()) {
    const auto awake = std::ranges::find_if(idle_, &Worker::awake);
    const auto chosen = awake != idle_.end() ? awake : idle_.end() - 1;
    (*chosen)->set_lent(true);
    borrowed.push_back(*chosen);
    idle_.erase(chosen);
  }
  return borrowed;
}

void Scheduler::GiveBack(const Workers& borrowed) {
  for (Worker* worker : borrowed) {
    worker->set_lent(false);
    idle_.push_back(worker);
  }
}

// Sees that an idle worker is on its way for each piece of waiting work. The slow part, waking
// them, happens after the lock is released.
void Scheduler::UnlockAndRouse(Lock& lock, int at_least) {
  int wanted = stopping_ ? options_.workers : std::max(backlog_.size(), at_least);
  if (wanted == 0 || idle_.empty()) return lock.unlock();
  wanted -= static_cast<int>(std::ranges::count_if(idle_, &Worker::roused));
  Workers roused;
  for (auto it = idle_.rbegin(); it != idle_.rend() && std::ssize(roused) < wanted; ++it) {
    if ((*it)->Rouse()) roused.push_back(*it);
  }
  lock.unlock();
  for (Worker* worker : roused) worker->Wake();
}

Execution Scheduler::Compute(std::span<Job* const> jobs, const Plan& plan, Team& team) const {
  const Job& first = *jobs.front();
  Execution execution{.mode = plan.mode,
                      .strategy = plan.way.strategy,
                      .batch_size = static_cast<int>(jobs.size()),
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
  if (options_.observer != nullptr) {
    options_.observer->SliceRan(first.curve, first.operation(), execution, plan.way.lanes);
  }
  return execution;
}

Team::Options Scheduler::TeamOptions(bool wait_for_helpers) const {
  return {.wait_for_helpers = wait_for_helpers, .spin = options_.spin};
}

}  // namespace ecsm::server
