// The scheduler with real threads and the real core. Nothing here depends on how long anything
// takes.
#include "scheduler/scheduler.h"

#include <gtest/gtest.h>

#include <deque>
#include <functional>
#include <latch>

#include "harness/staller.h"
#include "scheduler/cpu_budget.h"

namespace ecsm::server {
namespace {

using namespace std::chrono_literals;

constexpr Curve kCurve = Curve::kP384;

class EcdhJob final : public Job {
 public:
  EcdhJob(Schedule wanted, Priority urgency) {
    const Engine engine;
    engine.Run(kCurve, pair_);
    for (EcdhOp* ecdh : {&expected_, &op.emplace<EcdhOp>()}) {
      ecdh->key = &pair_.private_key.value();
      ecdh->peer = &pair_.public_key.value();
    }
    engine.Run(kCurve, expected_);
    curve = kCurve;
    schedule = wanted;
    priority = urgency;
    cancellation = &own_patience;
  }

  void Wait() { ended_.wait(); }
  bool IsRight() const {
    return std::ranges::equal(std::get<EcdhOp>(op).shared_secret.Reveal(),
                              expected_.shared_secret.Reveal());
  }

  Cancellation own_patience;
  Execution execution;
  std::optional<DropReason> dropped;
  std::thread::id answered_on;
  std::function<void()> when_done = [] {};

 private:
  void Done(const Execution& done) override {
    execution = done;
    answered_on = std::this_thread::get_id();
    when_done();
    ended_.count_down();
  }
  void Dropped(DropReason reason) override {
    dropped = reason;
    ended_.count_down();
  }

  GenerateKeyOp pair_;
  EcdhOp expected_;
  std::latch ended_{1};
};

// Keeps a worker busy until it is opened, so that a backlog of a known shape can gather.
class Barrier final : public Task {
 public:
  void Run() override {
    reached.count_down();
    opened.wait();
  }

  std::latch reached{1};
  std::latch opened{1};
};

class Errand final : public Task {
 public:
  explicit Errand(std::function<void()> run) : run_(std::move(run)) {}
  void Run() override { run_(); }

 private:
  std::function<void()> run_;
};

void BurnCpu(Nanos time) {
  for (const Nanos end = ThreadCpuTime() + time; ThreadCpuTime() < end;) RelaxCpu();
}

class Scheduling : public testing::Test {
 protected:
  void Start(int workers, std::chrono::microseconds spin = 0us) {
    scheduler_.emplace(Engine(), Scheduler::Options{workers, spin});
    scheduler_->Calibrate(std::array{kCurve}, Clock::time_point::max());
  }
  // With no trials to come. One operation costs `alone`; a vector of lanes or a team, less.
  void StartWithCosts(Scheduler::Options options, Nanos alone) {
    scheduler_.emplace(Engine(), options);
    Costs& costs = scheduler_->CostsOf({kCurve, Operation::kEcdh});
    const Clock::time_point tomorrow = Clock::now() + 24h;
    while (const std::optional<Way> way = costs.TakeTrial(tomorrow, kMaxThreads)) {
      const Nanos one = way->threads > 1 ? alone / 10 : way->lanes > 1 ? alone * 9 / 10 : alone;
      costs.AddTrial(*way, {one, 3 * one});
    }
  }
  void StartBlocked() {
    Start(1);
    Block();
  }
  void Block() {
    scheduler_->Submit(barrier_, Priority::kBulk);
    barrier_.reached.wait();
  }
  EcdhJob& Make(Schedule schedule = {}, Priority priority = Priority::kInteractive) {
    return jobs_.emplace_back(schedule, priority);
  }
  EcdhJob& Submit(Schedule schedule = {}, Priority priority = Priority::kInteractive) {
    EcdhJob& job = Make(schedule, priority);
    scheduler_->Submit(std::array<Job*, 1>{&job});
    return job;
  }
  // Says how many of them ran on this thread.
  int HandOver(int count, Schedule schedule = {}, Share* share = nullptr) {
    std::vector<Job*> together;
    for (int i = 0; i < count; ++i) together.emplace_back(&Make(schedule))->share = share;
    scheduler_->RunOrSubmit(together);
    int here = 0;
    for (Job* each : together) {
      auto& job = static_cast<EcdhJob&>(*each);
      job.Wait();
      EXPECT_TRUE(job.IsRight());
      here += job.answered_on == std::this_thread::get_id() ? 1 : 0;
    }
    return here;
  }
  // Says how many of them ran before the task that made them had ended.
  int HandOverFromTask(int count, Nanos time_left) {
    std::vector<Job*> together;
    int answered_within = 0;
    for (int i = 0; i < count; ++i) together.emplace_back(&Make())->share = &noisy_;
    std::latch ended{1};
    Errand errand([&] {
      scheduler_->RunOrSubmitFromTask(together, Clock::now() + time_left);
      answered_within =
          static_cast<int>(std::ranges::count(together, std::this_thread::get_id(), [](Job* job) {
            return static_cast<EcdhJob*>(job)->answered_on;
          }));
      ended.count_down();
    });
    errand.share = &quiet_;
    scheduler_->Submit(errand, Priority::kBulk);
    ended.wait();
    scheduler_.reset();
    for (Job* job : together) EXPECT_TRUE(static_cast<EcdhJob*>(job)->IsRight());
    return answered_within;
  }
  void OpenAndFinish() {
    barrier_.opened.count_down();
    scheduler_.reset();
  }

  Share noisy_, quiet_;
  Barrier barrier_;
  std::deque<EcdhJob> jobs_;
  std::optional<Scheduler> scheduler_;
};

TEST_F(Scheduling, WhatHasGatheredRunsTogetherUnlessInLatencyMode) {
  StartBlocked();
  for (int i = 0; i < 8; ++i) Submit({Mode::kThroughput, Strategy::kSequential});
  for (int i = 0; i < 8; ++i) Submit({Mode::kLatency, std::nullopt});
  OpenAndFinish();
  for (const EcdhJob& job : jobs_) {
    EXPECT_TRUE(job.IsRight());
    EXPECT_EQ(job.execution.mode, job.schedule.mode);
    if (job.schedule.mode == Mode::kLatency) {
      EXPECT_EQ(job.execution.batch_size, 1);
    }
    const auto together = std::ranges::count(
        jobs_, job.execution.start, [](const EcdhJob& other) { return other.execution.start; });
    EXPECT_EQ(job.execution.batch_size, together);
  }
}

TEST_F(Scheduling, AnInteractiveJobOvertakesAWaitingBatch) {
  StartBlocked();
  for (int i = 0; i < 100; ++i) Submit({}, Priority::kBulk);
  const EcdhJob& interactive = Submit();
  OpenAndFinish();
  EXPECT_LE(interactive.execution.end, jobs_.front().execution.start);
}

TEST_F(Scheduling, ExpiredAndCancelledJobsAreNotComputed) {
  StartBlocked();
  EcdhJob& expired = Submit();
  EcdhJob& cancelled = Submit();
  const EcdhJob& wanted = Submit();
  expired.own_patience.deadline = Clock::now();
  cancelled.own_patience.cancelled = true;
  OpenAndFinish();
  EXPECT_EQ(expired.dropped, DropReason::kExpired);
  EXPECT_EQ(cancelled.dropped, DropReason::kCancelled);
  EXPECT_TRUE(std::get<EcdhOp>(expired.op).shared_secret.Reveal().empty());
  EXPECT_TRUE(std::get<EcdhOp>(cancelled.op).shared_secret.Reveal().empty());
  EXPECT_TRUE(wanted.IsRight());
  EXPECT_EQ(wanted.execution.batch_size, 1);
}

TEST_F(Scheduling, CheapJobsRunTogetherOnTheThreadThatBringsThem) {
  StartWithCosts({.workers = 2}, 1us);
  EXPECT_EQ(HandOver(1, {}, &quiet_), 1);
  EXPECT_EQ(HandOver(8, {}, &noisy_), 8);
  EXPECT_EQ(jobs_.back().execution.batch_size, 8);
  EXPECT_GT(quiet_.worker_nanos, 0);
  EXPECT_GT(noisy_.worker_nanos, 0);
  EXPECT_EQ(HandOver(8, {Mode::kLatency, std::nullopt}), 8);
  EXPECT_EQ(jobs_.back().execution.batch_size, 1);
}

TEST_F(Scheduling, ManyCheapJobsGoToWorkers) {
  StartWithCosts({.workers = 2}, 30us);
  EXPECT_EQ(HandOver(64), 0);
}

TEST_F(Scheduling, ALongJobNeverHoldsTheThreadThatBringsIt) {
  StartWithCosts({.workers = 2}, 2 * kSlice);
  for (int i = 0; i < 20; ++i) EXPECT_EQ(HandOver(1), 0);
}

TEST_F(Scheduling, TheOnlyCallersSlowJobsRunOnTheThreadThatBringsThem) {
  StartWithCosts({.workers = 2}, 100us);
  for (int i = 0; i < 8; ++i) EXPECT_EQ(HandOver(1), 0);
  EXPECT_EQ(HandOver(1), 1);
  EXPECT_EQ(HandOver(2), 0);
  EXPECT_EQ(HandOver(1), 0);
}

TEST_F(Scheduling, AQuietSharesCheapJobDoesNotWaitForABusyWorker) {
  StartWithCosts({.workers = 1}, 1us);
  barrier_.share = &noisy_;
  Block();
  EcdhJob& noisy = Make();
  noisy.share = &noisy_;
  scheduler_->RunOrSubmit(std::array<Job*, 1>{&noisy});
  EXPECT_EQ(HandOver(1, {}, &quiet_), 1);
  OpenAndFinish();
  EXPECT_NE(noisy.answered_on, std::this_thread::get_id());
}

TEST_F(Scheduling, JobsOfDifferentSharesRunTogether) {
  StartWithCosts({.workers = 1}, 1us);
  Block();
  std::deque<Share> shares(8);
  for (Share& share : shares) {
    Job& job = Make();
    job.share = &share;
    scheduler_->Submit(std::array{&job});
  }
  OpenAndFinish();
  for (const EcdhJob& job : jobs_) EXPECT_EQ(job.execution.batch_size, 8);
  for (const Share& share : shares) EXPECT_GT(share.worker_nanos, 0);
}

TEST_F(Scheduling, TasksAndAnswersAreChargedAndCostTheirShareItsTurns) {
  StartBlocked();
  std::string order;
  std::deque<Errand> errands;
  for (const char name : {'n', 'n', 'q', 'q'}) {
    Errand& errand = errands.emplace_back([&order, name] {
      order += name;
      if (name == 'n') BurnCpu(50ms);
    });
    errand.share = name == 'n' ? &noisy_ : &quiet_;
    scheduler_->Submit(errand, name == 'n' ? Priority::kInteractive : Priority::kBulk);
  }
  Share third;
  EcdhJob& job = Make();
  job.share = &third;
  job.when_done = [] { BurnCpu(5ms); };
  scheduler_->Submit(std::array<Job*, 1>{&job});
  OpenAndFinish();
  EXPECT_EQ(order, "nqqn");
  EXPECT_GE(Nanos(noisy_.worker_nanos), 100ms);
  EXPECT_GE(Nanos(third.worker_nanos), 5ms);
}

TEST_F(Scheduling, AJobThatATaskSubmitsWakesNoSecondWorker) {
  StartWithCosts({.workers = 4}, 2 * kSlice);
  EcdhJob& job = Make({Mode::kThroughput, std::nullopt});
  std::thread::id task_ran_on;
  Errand errand([&] {
    task_ran_on = std::this_thread::get_id();
    scheduler_->Submit(std::array<Job*, 1>{&job});
    BurnCpu(5ms);
  });
  scheduler_->Submit(errand, Priority::kInteractive);
  job.Wait();
  scheduler_.reset();
  EXPECT_EQ(job.answered_on, task_ran_on);
}

TEST_F(Scheduling, OnABusyServerATaskRunsItsCheapJobsAndIsChargedOnce) {
  StartWithCosts({.workers = 1}, 1us);
  EXPECT_EQ(HandOverFromTask(64, 1h), 64);
  EXPECT_EQ(jobs_.back().execution.batch_size, 64);
  EXPECT_GT(quiet_.worker_nanos, 0);
  EXPECT_EQ(noisy_.worker_nanos, 0);
}

TEST_F(Scheduling, ATaskLeavesJobsThatAreFewOrLateOrWantedByAnIdleWorker) {
  StartWithCosts({.workers = 1}, 1us);
  EXPECT_EQ(HandOverFromTask(63, 1h), 0);
  StartWithCosts({.workers = 1}, 1us);
  EXPECT_EQ(HandOverFromTask(64, 0s), 0);
  StartWithCosts({.workers = 2}, 1us);
  EXPECT_EQ(HandOverFromTask(64, 1h), 0);
}

TEST_F(Scheduling, HelpersTimeIsCharged) {
  Start(2);
  HandOver(1, {Mode::kLatency, Strategy::kPartition, 4}, &noisy_);
  scheduler_.reset();
  const Execution& execution = jobs_.back().execution;
  EXPECT_GE(Nanos(noisy_.worker_nanos), 3 * (execution.end - execution.start));
}

TEST_F(Scheduling, TheLastAnswerMayDestroyItsShare) {
  StartWithCosts({.workers = 2}, 1us);
  std::vector<std::weak_ptr<TimeAccount>> accounts;
  std::deque<Errand> errands;
  const auto new_share = [&] {
    auto* share = new Share;
    accounts.push_back(share->account);
    return share;
  };
  for (int i = 0; i < 30; ++i) {
    Share* share = new_share();
    errands.emplace_back([share] { delete share; }).share = share;
    scheduler_->Submit(errands.back(), Priority::kBulk);

    EcdhJob& job = Make();
    job.share = new_share();
    job.when_done = [&job] { delete job.share; };
    const std::array<Job*, 1> one = {&job};
    i % 2 == 0 ? scheduler_->Submit(one) : scheduler_->RunOrSubmit(one);
  }
  scheduler_.reset();
  for (const std::weak_ptr<TimeAccount>& account : accounts) EXPECT_TRUE(account.expired());
}

TEST_F(Scheduling, PollingWorkersServeAndHelp) {
  StartWithCosts({.workers = 3, .spin = 50us, .dedicated_cores = true, .spare_cpus = 2}, 100us);
  for (int i = 0; i < 20; ++i) HandOver(1 + i / 16);
  HandOver(1, {Mode::kLatency, Strategy::kPartition, 3});
  EXPECT_EQ(jobs_.back().execution.threads, 3);
}

class AnyWorkers : public Scheduling, public testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(Scheduling, AnyWorkers, testing::Values(1, 2, 4, 16),
                         testing::PrintToStringParamName());

TEST_P(AnyWorkers, EveryScheduleAtOnceGetsItsThreadsAndTheRightAnswerThoughThreadsStall) {
  Start(GetParam(), 50us);
  const Engine engine;
  for (int round = 0; round < 20; ++round) {
    for (const Mode mode : {Mode::kAuto, Mode::kLatency, Mode::kThroughput})
      Make({mode, std::nullopt});
    for (const Method& method : engine.Methods(kCurve, Operation::kEcdh)) {
      const Mode mode = method.lanes > 1 ? Mode::kThroughput : Mode::kLatency;
      Make({mode, method.strategy, round % 2 == 0 ? method.min_threads : method.max_threads});
    }
  }
  // Each caller waits for its answer, so workers keep going idle and being woken or borrowed.
  constexpr size_t kCallers = 3;
  const test::Staller staller;
  std::vector<std::jthread> callers;
  callers.reserve(kCallers);
  for (size_t first = 0; first < kCallers; ++first) {
    callers.emplace_back([this, first] {
      for (size_t i = first; i < jobs_.size(); i += kCallers) {
        jobs_[i].share = i % 2 == 0 ? &noisy_ : &quiet_;
        scheduler_->RunOrSubmit(std::array<Job*, 1>{&jobs_[i]});
        jobs_[i].Wait();
      }
    });
  }
  callers.clear();
  for (const EcdhJob& job : jobs_) {
    EXPECT_TRUE(job.IsRight());
    if (job.schedule.strategy) {
      EXPECT_EQ(job.execution.strategy, job.schedule.strategy);
      EXPECT_EQ(job.execution.threads, job.schedule.threads);
    } else {
      EXPECT_LE(job.execution.threads, GetParam());
    }
  }
}

}  // namespace
}  // namespace ecsm::server
