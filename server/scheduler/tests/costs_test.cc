// How trials and live timings become expected costs, on a made-up clock.
#include "scheduler/costs.h"

#include <gtest/gtest.h>

#include <array>
#include <thread>

#include "scheduler/calculator.h"

namespace ecsm::server {
namespace {

using namespace std::chrono_literals;

constexpr std::array kMethods = {Method{Strategy::kSequential}, Method{Strategy::kLanes, 1, 1, 8},
                                 Method{Strategy::kPartition, 2, 8}};
constexpr Clock::time_point kStart{1h};

class MeasuredCosts : public testing::Test {
 protected:
  MeasuredCosts() {
    costs_.AddTrial(Expected(0), {100us, 280us});
    costs_.AddTrial(Expected(1), {200us, 560us});
    costs_.AddTrial(Expected(2), {.one = 70us});
  }

  Way Expected(size_t way, Nanos later = {}) { return costs_.Expected(now_ + later, 2, 40us)[way]; }
  void Live(size_t way, Nanos time, int times) {
    while (times-- > 0) {
      costs_.AddLive({Mode::kLatency, Expected(way), 1}, time, now_ += Costs::kSamplePause);
    }
  }

  Clock::time_point now_ = kStart;
  Costs costs_{kMethods, 2};
};

TEST_F(MeasuredCosts, KeepTheBestTrial) {
  costs_.AddTrial(Expected(0), {5ms, 9ms});
  EXPECT_EQ(Expected(0).Cost(3), 280us);
  costs_.AddTrial(Expected(0), {90us, 9ms});
  EXPECT_EQ(Expected(0).first, 90us);
}

TEST_F(MeasuredCosts, IgnoreAFewPreemptedRuns) {
  Live(0, 10ms, 4);
  EXPECT_EQ(Expected(0).first, 100us);
}

TEST_F(MeasuredCosts, FollowASlowerHostInEveryWayAlike) {
  Live(0, 200us, 9);
  EXPECT_EQ(Expected(0).first, 200us);
  EXPECT_EQ(Expected(1).first, 400us);
}

TEST_F(MeasuredCosts, StayNearTheTrialsWhateverLiveTimingsSay) {
  Live(0, 1us, 100);
  Live(2, 1us, 100);
  EXPECT_EQ(Expected(0).first, 80us);
  EXPECT_EQ(Expected(2).first, 56us);
  Live(0, 1s, 100);
  EXPECT_EQ(Expected(0).first, 400us);
}

TEST_F(MeasuredCosts, DropATeamThatLosesAndTryItAgainLater) {
  const auto threads = [&](Nanos later) {
    const Load one_awake{.idle = 1, .awake = 1};
    return Decide({}, costs_.Expected(now_ + later, 2, 40us), one_awake).way.threads;
  };
  EXPECT_EQ(threads(0s), 2);
  Live(2, 130us, 9);
  EXPECT_EQ(threads(0s), 1);
  EXPECT_EQ(threads(2 * Costs::kTeamMemory), 2);
}

TEST(Trials, CoverEveryTeamThatFitsAndThenGrowRare) {
  Costs costs(kMethods, 4);
  int trials = 0;
  while (const std::optional<Way> way = costs.TakeTrial(kStart, 3)) {
    EXPECT_LE(way->threads, 3);
    ++trials;
  }
  EXPECT_EQ(trials, 4);
  EXPECT_FALSE(costs.TrialDue(kStart, 3));
  EXPECT_TRUE(costs.TrialDue(kStart, 4));

  trials = 0;
  for (Nanos later = 0s; later < 10min; later += 10ms) {
    if (costs.TakeTrial(kStart + later, 1)) ++trials;
  }
  EXPECT_GT(trials, 2 * 10);
  EXPECT_LT(trials, 2 * 20);
}

TEST(CostClasses, WhatChangesAnOperationsCostChangesItsClass) {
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
  EXPECT_EQ(signing(true, plain), Variant::kDeterministic);
}

class VerifyJob final : public Job {
  void Done(const Execution& /*execution*/) override {}
  void Dropped(DropReason /*reason*/) override {}
};

TEST(Learning, TakesOnlyWorkThatReachedAKernel) {
  const Engine engine;
  GenerateKeyOp pair;
  engine.Run(Curve::kP256, pair);
  SignOp sign;
  sign.key = &pair.private_key.value();
  engine.Run(Curve::kP256, sign);

  Calculator calculator(engine, 1, nullptr);
  Costs& costs = calculator.CostsOf({Curve::kP256, Operation::kVerify});
  costs.AddTrial({}, {1000s, 3000s});  // Any real timing is far below this.
  const auto cost_after = [&](ByteView signature, bool is_digest) {
    VerifyJob job;
    VerifyOp& verify = job.op.emplace<VerifyOp>();
    verify.key = &pair.public_key.value();
    verify.signature = signature;
    verify.data.is_digest = is_digest;
    for (int i = 0; i < 6; ++i) {
      Team alone;
      calculator.Compute(std::array<Job*, 1>{&job}, {}, alone);
      std::this_thread::sleep_for(Costs::kSamplePause);
    }
    return costs.Expected(Clock::now()).front().first;
  };
  EXPECT_EQ(cost_after({}, false), 1000s);
  EXPECT_EQ(cost_after(sign.signature.view(), true), 1000s);  // An empty digest.
  EXPECT_EQ(cost_after(sign.signature.view(), false), 800s);
}

}  // namespace
}  // namespace ecsm::server
