// Runs jobs and tasks on a fixed set of workers, which also serve as each other's helpers.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/container/node_hash_map.h"
#include "ecsm/engine.h"
#include "ecsm/helper_pool.h"
#include "scheduler/backlog.h"
#include "scheduler/costs.h"
#include "scheduler/job.h"
#include "scheduler/planner.h"
#include "scheduler/worker.h"

namespace ecsm::server {

// Told of each decision after it has run, from any thread.
class SliceObserver {
 public:
  virtual ~SliceObserver() = default;
  virtual void SliceRan(Curve curve, Operation operation, const Execution& execution,
                        int lanes) = 0;
};

class Scheduler {
 public:
  struct Options {
    int workers = 1;
    // The longest that any thread spins while it waits for another.
    std::chrono::microseconds spin{0};
    SliceObserver* observer = nullptr;
    bool dedicated_cores = false;  // Idle workers poll instead of sleeping.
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
  // As Submit, but if the server has room and the job costs less than handing it to a worker, it
  // runs on this thread, and its Done is called before this returns.
  void RunOrSubmit(Job& job);
  // For a network thread, with the jobs of all the calls that were ready together.
  void RunOrSubmit(std::span<Job* const> jobs) {
    jobs.size() == 1 ? RunOrSubmit(*jobs.front()) : Submit(jobs);
  }

  int workers() const { return options_.workers; }

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Workers = absl::InlinedVector<Worker*, kMaxThreads>;
  // What a thread that computes keeps to itself.
  struct Desk {
    std::unique_ptr<HelperPool> spare_threads;
    std::vector<Job*> jobs;
    std::vector<std::pair<Job*, DropReason>> dropped;
  };

  // All of these need mu_. Those given the lock release it while they compute or wake a worker.
  void Loop(Worker& self);
  void Rest(Lock& lock, Worker& self);
  void Serve(Lock& lock, Desk& desk);
  void ServeJobs(Lock& lock, Desk& desk, Backlog::Queue& queue);
  bool RunTrial(Lock& lock, CostClass cost_class, int threads);
  void NoteUse(CostClass cost_class);
  Costs& CostsOf(CostClass cost_class);
  Workers Borrow(int count);
  void GiveBack(const Workers& borrowed);
  void UnlockAndRouse(Lock& lock, int at_least = 0);

  // These two need no lock.
  Execution Compute(std::span<Job* const> jobs, const Plan& plan, Team& team) const;
  Team::Options TeamOptions(bool wait_for_helpers) const;

  const Engine engine_;
  const Options options_;

  std::mutex mu_;  // Guards all that follows.
  Backlog backlog_;
  absl::node_hash_map<CostClass, Costs> costs_;
  std::vector<CostClass> recently_used_;  // These may have a trial due.
  std::vector<Worker*> idle_;             // Neither working nor lent. The last is the warmest.
  RecentMedian<Nanos> wake_time_{std::chrono::microseconds(50)};
  bool stopping_ = false;

  std::vector<Worker> workers_;
  std::vector<std::jthread> threads_;
};

}  // namespace ecsm::server
