// Fair turns in the backlog, what shares a queue, and the bound on what enters it.
#include <gtest/gtest.h>

#include <deque>
#include <map>

#include "scheduler/admission.h"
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

using Ticket = Admission::Ticket;

TEST(Admission, RefusesBeyondEitherLimitUntilRoomIsGivenBack) {
  Admission admission({.operations = 10, .bytes = 1000});
  {
    const auto held = admission.Admit({6, 600}, Priority::kInteractive);
    EXPECT_EQ(std::get<Refusal>(admission.Admit({5, 1}, Priority::kInteractive)),
              Refusal::kOperations);
    EXPECT_EQ(std::get<Refusal>(admission.Admit({1, 401}, Priority::kInteractive)),
              Refusal::kBytes);
    EXPECT_TRUE(std::holds_alternative<Ticket>(admission.Admit({4, 400}, Priority::kInteractive)));
  }
  EXPECT_EQ(admission.used().operations, 0);
  EXPECT_EQ(admission.used().bytes, 0);
}

TEST(Admission, KeepsRoomForInteractiveCalls) {
  Admission admission({.operations = 80, .bytes = 1000});
  const auto held = admission.Admit({70, 1}, Priority::kBulk);
  EXPECT_TRUE(std::holds_alternative<Refusal>(admission.Admit({1, 1}, Priority::kBulk)));
  EXPECT_TRUE(std::holds_alternative<Ticket>(admission.Admit({10, 1}, Priority::kInteractive)));
}

TEST(Admission, AnEmptyQueueTakesARequestOfAnySize) {
  Admission admission({.operations = 1, .bytes = 1});
  EXPECT_TRUE(std::holds_alternative<Ticket>(admission.Admit({4096, 1 << 22}, Priority::kBulk)));
}

}  // namespace
}  // namespace ecsm::server
