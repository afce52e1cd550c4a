// The scheduler with real threads and the real core. Nothing here depends on how long anything
// takes.
#include "scheduler/scheduler.h"

#include <gtest/gtest.h>

#include <deque>
#include <latch>

#include "harness/staller.h"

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

 private:
  void Done(const Execution& done) override {
    execution = done;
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

class Scheduling : public testing::Test {
 protected:
  void Start(int workers, std::chrono::microseconds spin = 0us) {
    scheduler_.emplace(Engine(), Scheduler::Options{workers, spin});
    scheduler_->Calibrate(std::array{kCurve}, Clock::time_point::max());
  }
  void StartBlocked() {
    Start(1);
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
  void OpenAndFinish() {
    barrier_.opened.count_down();
    scheduler_.reset();
  }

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
        scheduler_->RunOrSubmit(jobs_[i]);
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
