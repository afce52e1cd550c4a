// How work reaches the scheduler, and which of it the thread that brings it runs by itself.
#include <algorithm>

#include "scheduler/scheduler.h"

namespace ecsm::server {
namespace {

// A network thread computes cheap jobs for this long at most. More is worth waking a worker for.
constexpr Nanos kLongestCheapRun = std::chrono::microseconds(200);
// After this many calls in a row that each found the server idle, there seems to be one caller.
constexpr int kLoneCallsToBeSure = 8;
// A network thread that computes cannot see a second caller, so one call in this many goes to a
// worker all the same.
constexpr int kLoneCallsToALook = 32;

using Jobs = absl::InlinedVector<Job*, 2 * Engine::kFullBatch>;

// Calls visit(kind, jobs) for each kind among `jobs`. A share's jobs come together and in order.
template <typename Visit>
void ForEachKind(std::span<Job* const> jobs, const Visit& visit) {
  struct Entry {
    std::pair<WorkKind, uintptr_t> order;
    Job* job;
  };
  absl::InlinedVector<Entry, 2 * Engine::kFullBatch> entries;
  for (Job* job : jobs) {
    entries.push_back({{WorkKind::Of(*job), reinterpret_cast<uintptr_t>(job->share)}, job});
  }
  if (!std::ranges::is_sorted(entries, {}, &Entry::order)) {
    std::ranges::stable_sort(entries, {}, &Entry::order);
  }
  Jobs alike;
  for (size_t i = 0; i < entries.size(); ++i) {
    const WorkKind kind = entries[i].order.first;
    alike.push_back(entries[i].job);
    if (i + 1 < entries.size() && entries[i + 1].order.first == kind) continue;
    visit(kind, std::span<Job* const>(alike.data(), alike.size()));
    alike.clear();
  }
}

// Calls visit(jobs) for each run of neighbours that have one share.
template <typename Visit>
void ForEachShare(std::span<Job* const> jobs, const Visit& visit) {
  while (!jobs.empty()) {
    size_t size = 1;
    while (size < jobs.size() && jobs[size]->share == jobs.front()->share) ++size;
    visit(jobs.first(size));
    jobs = jobs.subspan(size);
  }
}

// For a thread that has `count` jobs to itself.
Plan PlanAlone(const Job& first, std::span<const Way> ways, size_t count) {
  return Decide(first.schedule, ways,
                {.gathered = static_cast<int>(count), .backlog = static_cast<int>(count)});
}

}  // namespace

void Scheduler::Submit(std::span<Job* const> jobs) {
  Deliveries deliveries;
  ForEachKind(jobs, [&](WorkKind kind, auto alike) { AddDeliveries(alike, kind, deliveries); });
  Deliver(deliveries);
}

void Scheduler::Submit(Task& task, Priority priority) {
  const Share* share = task.share != nullptr ? task.share : &own_share_;
  Deliver(std::array{Backlog::Delivery{share, WorkKind::OfTasks(priority), WorkList(task)}});
}

void Scheduler::RunOrSubmit(std::span<Job* const> jobs) {
  const bool has_room = has_room_.load(std::memory_order_relaxed);
  if (jobs.size() == 1 && !(has_room && CostIfCheap(jobs, Clock::now()))) {
    return RunOrSubmitLone(*jobs.front());
  }
  NoteCompany();
  if (jobs.size() == 1) return RunCheap(jobs);
  if (!has_room) return Submit(jobs);
  RunWhatIsCheap(jobs, 1, kLongestCheapRun);
}

void Scheduler::RunOrSubmitFromTask(std::span<Job* const> jobs, Clock::time_point slice_end) {
  if (has_room_.load(std::memory_order_relaxed)) return Submit(jobs);
  RunWhatIsCheap(jobs, Engine::kFullBatch, slice_end - Clock::now());
}

// Runs each cheap kind that has `fewest` jobs or more, within `time_left`, and submits the rest.
void Scheduler::RunWhatIsCheap(std::span<Job* const> jobs, size_t fewest, Nanos time_left) {
  const Clock::time_point now = Clock::now();
  Deliveries deliveries;
  Jobs kept;
  ForEachKind(jobs, [&](WorkKind kind, std::span<Job* const> alike) {
    const std::optional<Nanos> cost =
        alike.size() >= fewest ? CostIfCheap(alike, now) : std::nullopt;
    if (!cost || *cost > time_left) return AddDeliveries(alike, kind, deliveries);
    time_left -= *cost;
    kept.insert(kept.end(), alike.begin(), alike.end());
  });
  Deliver(deliveries);
  ForEachKind(kept, [this](WorkKind /*kind*/, std::span<Job* const> alike) { RunCheap(alike); });
}

void Scheduler::Charge(Share* share, Nanos time) {
  TimeAccount& account = *(share != nullptr ? *share : own_share_).account;
  account.worker_nanos.fetch_add(time.count(), std::memory_order_relaxed);
  // Time that nobody else wanted is not held against a share.
  if (!has_room_.load(std::memory_order_relaxed)) {
    account.owed_nanos.fetch_add(time.count(), std::memory_order_relaxed);
  }
}

void Scheduler::Deliver(std::span<const Backlog::Delivery> deliveries) {
  if (deliveries.empty()) return;
  NoteCompany();
  if (OnWorker()) {
    for (const Backlog::Delivery& delivery : deliveries) outbox_->deliveries.push_back(delivery);
    return;
  }
  WorkerList roused;
  {
    const Lock lock(mu_);
    for (const Backlog::Delivery& delivery : deliveries) backlog_.Push(delivery);
    roused = Publish();
  }
  Rouse(roused);
}

void Scheduler::AddDeliveries(std::span<Job* const> jobs, WorkKind kind, Deliveries& deliveries) {
  const Job& first = *jobs.front();
  const int grain = Grain(first.schedule, CostsOf(first.cost_class()).Expected(Clock::now()));
  ForEachShare(jobs, [&](std::span<Job* const> own) {
    const Share* share = own.front()->share != nullptr ? own.front()->share : &own_share_;
    const WorkList work(own);
    const bool small = work.bytes() <= kSmallMessage * own.size();
    deliveries.push_back({share, kind, work, small ? grain : 1});
  });
}

// What jobs of one kind cost together, if each is quicker to run than to hand over.
std::optional<Nanos> Scheduler::CostIfCheap(std::span<Job* const> jobs, Clock::time_point now) {
  const Job& first = *jobs.front();
  const Costs& costs = CostsOf(first.cost_class());
  const auto large = [](const Job* job) { return job->bytes_to_hash > kSmallMessage; };
  // Only workers run trials, so one that is due needs a job to reach them.
  if (first.schedule.threads > 1 || costs.TrialDue(now, 1) || std::ranges::any_of(jobs, large)) {
    return std::nullopt;
  }
  const Ways ways = costs.Expected(now);
  if (!IsCheap(PlanAlone(first, ways, 1).way)) return std::nullopt;
  const Plan plan = PlanAlone(first, ways, jobs.size());
  return plan.way.Cost(plan.operations) * std::ssize(jobs) / plan.operations;
}

// The jobs are of one kind.
void Scheduler::RunCheap(std::span<Job* const> jobs) {
  Jobs all(jobs.begin(), jobs.end());
  for (jobs = DropUnwanted({all.data(), all.size()}); !jobs.empty();) {
    const Job& first = *jobs.front();
    const Ways ways = CostsOf(first.cost_class()).Expected(Clock::now());
    const Plan plan = PlanAlone(first, ways, jobs.size());
    const std::span<Job* const> slice = jobs.first(plan.operations);
    jobs = jobs.subspan(plan.operations);
    Team alone;
    const Execution execution = calculator_.Compute(slice, plan, alone);
    if (!OnWorker()) {  // A worker's turn is charged as a whole.
      const Nanos each = (execution.end - execution.start) / plan.operations;
      ForEachShare(slice, [&](auto own) { Charge(own.front()->share, each * std::ssize(own)); });
    }
    for (Job* job : slice) job->Done(execution);
  }
}

// The job takes its place in the backlog like any other. If it is next, this thread may take that
// turn in a worker's stead: for the only caller, who then waits for no wake-up but a helper's, or
// for a cheap job of a share that has nothing else pending, which then waits for no busy worker.
void Scheduler::RunOrSubmitLone(Job& job) {
  const std::array jobs = {&job};
  const Clock::time_point now = Clock::now();
  Deliveries deliveries;
  AddDeliveries(jobs, WorkKind::Of(job), deliveries);
  const Way way = PlanAlone(job, CostsOf(job.cost_class()).Expected(now), 1).way;
  const bool brief = way.measured() && way.first <= kSlice && job.bytes_to_hash <= kSmallMessage;
  const bool cheap = CostIfCheap(jobs, now).has_value();

  Assignment own;
  WorkerList roused;
  int threads = 0;  // That workers are to give it.
  {
    const Lock lock(mu_);
    const bool idle = backlog_.empty();
    const bool one_caller = ServesOneCaller();
    const bool modest = !backlog_.Knows(*deliveries.front().share);
    backlog_.Push(deliveries.front());
    Backlog::Head head = backlog_.Next();
    head.gathered = 1;
    if (&head.first == &job && ((one_caller && brief) || (modest && cheap))) {
      AssignJobs(head, own);
    } else if (idle) {
      // The helpers that it will want wake up alongside its worker, not after it.
      threads = PlanFor(head, now, kMaxThreads).way.threads;
    }
    roused = Publish(threads);
  }
  Rouse(roused, threads > 1);
  if (own.turn.empty()) return;
  Perform(own);
  {
    const Lock lock(mu_);
    Conclude(own);
    roused = Publish();
  }
  Rouse(roused);
}

// Counts a lone call, and says whether it is safe to keep a network thread busy with it.
bool Scheduler::ServesOneCaller() {
  if (!backlog_.empty() || computing_.load(std::memory_order_relaxed) > 0) {
    NoteCompany();
    return false;
  }
  const int calls = lone_calls_.load(std::memory_order_relaxed) + 1;
  const bool looks = calls == kLoneCallsToBeSure + kLoneCallsToALook;
  lone_calls_.store(looks ? kLoneCallsToBeSure : calls, std::memory_order_relaxed);
  return calls > kLoneCallsToBeSure && !looks;
}

void Scheduler::NoteCompany() {
  if (lone_calls_.load(std::memory_order_relaxed) != 0) {
    lone_calls_.store(0, std::memory_order_relaxed);
  }
}

}  // namespace ecsm::server
