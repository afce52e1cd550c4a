// Runs jobs and tasks on a fixed set of workers, which also serve as each other's helpers.
//
// One lock guards the backlog and the idle workers. A thread takes it once to hand over any number
// of jobs and once for each turn, and never for cheap jobs that it runs itself or within a task.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "ecsm/engine.h"
#include "ecsm/helper_pool.h"
#include "scheduler/backlog.h"
#include "scheduler/calculator.h"
#include "scheduler/idle_workers.h"
#include "scheduler/job.h"
#include "scheduler/planner.h"
#include "support/lock.h"
#include "support/sharded.h"

namespace ecsm::server {

class Scheduler {
 public:
  struct Options {
    int workers = 1;
    // The longest that any thread spins while it waits for another.
    std::chrono::microseconds spin{0};
    SliceObserver* observer = nullptr;
    // Idle workers poll instead of sleeping: as many as there are CPUs that nobody else polls on.
    bool dedicated_cores = false;
    int spare_cpus = 1;
  };

  Scheduler(Engine engine, Options options);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  // Finishes everything that was submitted.
  ~Scheduler();

  // Measures the costs on these curves, in order, until `deadline`. Whatever is left is measured
  // when it is first used. Call it before submitting anything.
  void Calibrate(std::span<const Curve> curves, Clock::time_point deadline);

  void Submit(std::span<Job* const> jobs);
  void Submit(Task& task, Priority priority);
  // For a network thread, with the jobs of all the calls that were ready together. As Submit, but
  // those that are better not handed over run on this thread, for a slice at most, and their Done
  // is called before this returns.
  void RunOrSubmit(std::span<Job* const> jobs);
  void RunOrSubmit(Job& job) { RunOrSubmit(std::array{&job}); }
  // For a running task, with the jobs that it has made. While no worker is idle, cheap ones that
  // fill their lanes and fit before `slice_end` run within its turn, which spares them the lock.
  void RunOrSubmitFromTask(std::span<Job* const> jobs, Clock::time_point slice_end);

  // Counts time that was spent for a share outside its jobs and tasks, such as on a large parse.
  void Charge(Share* share, Nanos time);

  int workers() const { return options_.workers; }
  Costs& CostsOf(CostClass cost_class) { return calculator_.CostsOf(cost_class); }

 private:
  using Deliveries = absl::InlinedVector<Backlog::Delivery, 4>;

  // What a thread has undertaken to do next: a trial, a turn, or nothing.
  struct Assignment {
    std::optional<CostClass> trial;
    Backlog::Turn turn;
    bool task = false;
    Plan plan;
    WorkerList helpers;
    std::unique_ptr<HelperPool> spare_threads;  // Kept for the next pinned strategy.
  };

  // What a worker submits during a turn joins the backlog as that turn ends. This spares the lock,
  // and wakes nobody for work that the worker is about to take itself.
  struct Outbox {
    const Scheduler* owner;
    Deliveries deliveries = {};
  };
  static inline thread_local Outbox* outbox_ = nullptr;

  // hand_over.cc: on the thread that brings the work.
  bool OnWorker() const { return outbox_ != nullptr && outbox_->owner == this; }
  void Deliver(std::span<const Backlog::Delivery> deliveries) ABSL_LOCKS_EXCLUDED(mu_);
  void AddDeliveries(std::span<Job* const> jobs, WorkKind kind, Deliveries& deliveries);
  std::optional<Nanos> CostIfCheap(std::span<Job* const> jobs, Clock::time_point now);
  void RunWhatIsCheap(std::span<Job* const> jobs, size_t fewest, Nanos time_left);
  void RunCheap(std::span<Job* const> jobs);
  void RunOrSubmitLone(Job& job) ABSL_LOCKS_EXCLUDED(mu_);
  bool ServesOneCaller() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void NoteCompany();

  // scheduler.cc: turns and trials.
  void Loop(Worker& self) ABSL_LOCKS_EXCLUDED(mu_);
  bool Assign(Assignment& next) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  bool AssignTrial(CostClass cost_class, int threads, Assignment& next)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void AssignJobs(const Backlog::Head& head, Assignment& next) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  Plan PlanFor(const Backlog::Head& head, Clock::time_point now, int awake)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void Conclude(Assignment& done) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  // Ends every change to what mu_ guards. The workers returned are to be roused after unlocking.
  [[nodiscard]] WorkerList Publish(int at_least = 0) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  static void Rouse(const WorkerList& workers, bool for_team = false);

  void Perform(Assignment& assignment) ABSL_LOCKS_EXCLUDED(mu_);
  Nanos PerformJobs(Assignment& assignment) ABSL_LOCKS_EXCLUDED(mu_);

  const Options options_;
  Calculator calculator_;
  Share own_share_;

  // Hints, which are read without the lock and written only when they change.
  alignas(kCacheLine) std::atomic<bool> has_room_{true};  // Nothing waits, and a worker is idle.
  std::atomic<int> lone_calls_{0};                        // Since a call last had company.
  // Turns whose jobs have not been answered yet.
  alignas(kCacheLine) std::atomic<int> computing_{0};

  alignas(kCacheLine) absl::Mutex mu_;
  Backlog backlog_ ABSL_GUARDED_BY(mu_);
  IdleWorkers idle_ ABSL_GUARDED_BY(mu_);
  std::vector<CostClass> trials_due_ ABSL_GUARDED_BY(mu_);  // Among the classes in use.
  Nanos wake_time_ ABSL_GUARDED_BY(mu_) = Worker::kUsualWakeTime;
  bool in_trial_ ABSL_GUARDED_BY(mu_) = false;
  bool stopping_ ABSL_GUARDED_BY(mu_) = false;

  std::deque<Worker> workers_;
  std::vector<std::jthread> threads_;
};

}  // namespace ecsm::server
