// Fair turns in the backlog, and what shares a queue.
#include <gtest/gtest.h>

#include <deque>
#include <map>

#include "scheduler/backlog.h"

namespace ecsm::server {
namespace {

using namespace std::chrono_literals;

class Turns : public testing::Test {
 protected:
  void Push(int count, Curve curve, Priority priority, Schedule schedule = {}) {
    while (count-- > 0) {
      Job& job = jobs_.emplace_back();
      job.curve = curve;
      job.priority = priority;
      job.schedule = schedule;
      backlog_.Push(job);
    }
  }

  // Serves one job. Those on P-521 take ten times as long as the others.
  Curve Serve() {
    Backlog::Queue& queue = backlog_.Next();
    const Curve curve = static_cast<Job&>(backlog_.Pop(queue)).curve;
    backlog_.Charge(queue, curve == Curve::kP521 ? 1000us : 100us);
    return curve;
  }

  std::map<Curve, int> Serve(int count) {
    std::map<Curve, int> served;
    while (count-- > 0) ++served[Serve()];
    return served;
  }

  Backlog backlog_;

 private:
  class IdleJob final : public Job {
    void Done(const Execution& /*execution*/) override {}
    void Dropped(DropReason /*reason*/) override {}
  };
  std::deque<IdleJob> jobs_;
};

TEST_F(Turns, AnInteractiveJobGoesBeforeABulkBacklog) {
  Push(1000, Curve::kP384, Priority::kBulk);
  Serve(10);
  Push(1, Curve::kP256, Priority::kInteractive);
  EXPECT_EQ(Serve(), Curve::kP256);
}

TEST_F(Turns, InteractiveWorkCannotStarveBulkWork) {
  Push(1000, Curve::kP256, Priority::kInteractive);
  Push(1000, Curve::kP384, Priority::kBulk);
  EXPECT_EQ(Serve(310)[Curve::kP384], 10);
}

TEST_F(Turns, KindsOfWorkShareTimeNotTurns) {
  Push(1000, Curve::kP521, Priority::kBulk);
  Push(1000, Curve::kP256, Priority::kBulk);
  EXPECT_EQ(Serve(110)[Curve::kP521], 10);
}

TEST_F(Turns, IdlingEarnsNoCredit) {
  Push(1000, Curve::kP384, Priority::kBulk);
  Serve(500);
  Push(1000, Curve::kP256, Priority::kBulk);
  EXPECT_NEAR(Serve(100)[Curve::kP256], 50, 1);
}

TEST_F(Turns, OnlyJobsThatMayRunTogetherGather) {
  Push(3, Curve::kP256, Priority::kBulk, {Mode::kAuto, std::nullopt});
  Push(2, Curve::kP256, Priority::kBulk, {Mode::kThroughput, std::nullopt});
  Push(1, Curve::kP256, Priority::kBulk, {Mode::kLatency, std::nullopt});
  Push(1, Curve::kP256, Priority::kBulk, {Mode::kThroughput, Strategy::kLanes});
  Push(1, Curve::kP384, Priority::kBulk);
  EXPECT_EQ(backlog_.Next().size(), 5);
}

TEST(Kinds, WhatChangesAnOperationsCostChangesItsKind) {
  const Engine engine;
  GenerateKeyOp pair;
  engine.Run(Curve::kP256, pair);
  const PublicKey* plain = &pair.public_key.value();
  const PublicKey tabulated = engine.Tabulate(*plain);
  const auto verifying = [](const PublicKey* key) {
    VerifyOp op;
    op.key = key;
    return CostClass::Of(Curve::kP256, op).variant;
  };
  const auto signing = [](bool deterministic, const PublicKey* check_against) {
    SignOp op;
    op.deterministic = deterministic;
    op.check_against = check_against;
    return CostClass::Of(Curve::kP256, op).variant;
  };
  EXPECT_EQ(verifying(plain), Variant::kPlain);
  EXPECT_EQ(verifying(&tabulated), Variant::kTabulated);
  EXPECT_EQ(signing(false, plain), Variant::kPlain);
  EXPECT_EQ(signing(true, nullptr), Variant::kDeterministic);
  EXPECT_EQ(signing(true, plain), Variant::kChecked);
  EXPECT_EQ(signing(true, &tabulated), Variant::kTabulated);
}

}  // namespace
}  // namespace ecsm::server
