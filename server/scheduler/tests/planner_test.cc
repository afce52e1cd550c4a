// The policy, for 1, 2, 4 and 16 workers, on made-up costs and without threads.
#include "scheduler/planner.h"

#include <gtest/gtest.h>

#include <vector>

namespace ecsm::server {
namespace {

using namespace std::chrono_literals;
using enum Strategy;

// Like ECDH on a large B curve.
std::vector<Way> Heavy() {
  return {{kSequential, 1, 1, 300us, 290us, 50us},  {kLanes, 1, 4, 360us, 340us, 50us},
          {kHalveAndAdd, 1, 1, 280us, 280us, 50us}, {kDoubleHalve, 2, 1, 160us, 160us, 50us},
          {kPartition, 2, 1, 220us, 220us, 50us},   {kFourThread, 4, 1, 100us, 100us, 50us},
          {kPartition, 8, 1, 99us, 99us, 50us}};
}

// Like signing on P-256.
std::vector<Way> Light() {
  return {{kSequential, 1, 1, 14us, 11us, 50us},
          {kLanes, 1, 8, 30us, 22us, 50us},
          {kPartition, 2, 1, 12us, 12us, 50us}};
}

Schedule In(Mode mode) { return {mode, std::nullopt}; }

class Workers : public testing::TestWithParam<int> {
 protected:
  static int others() { return GetParam() - 1; }
  static Load Lone() { return {.idle = others()}; }
  static Load Flood() { return {.gathered = 10'000, .backlog = 10'000}; }
};
INSTANTIATE_TEST_SUITE_P(Policy, Workers, testing::Values(1, 2, 4, 16),
                         testing::PrintToStringParamName());

TEST_P(Workers, ALoneHeavyRequestTakesTheIdleWorkersThatPay) {
  const Strategy expected = GetParam() == 1   ? kHalveAndAdd
                            : GetParam() == 2 ? kDoubleHalve
                                              : kFourThread;
  for (const Mode mode : {Mode::kAuto, Mode::kLatency}) {
    const Plan plan = Decide(In(mode), Heavy(), Lone());
    EXPECT_EQ(plan.mode, Mode::kLatency);
    EXPECT_EQ(plan.way.strategy, expected);
    EXPECT_EQ(plan.way.threads, std::min(GetParam(), 4));
    EXPECT_EQ(plan.operations, 1);
  }
}

TEST_P(Workers, ALightRequestWakesNobody) {
  EXPECT_EQ(Decide(In(Mode::kLatency), Light(), Lone()).way.strategy, kSequential);
}

TEST_P(Workers, ThroughputModeTakesNoHelpersAndDoesNotWaitForCompany) {
  const Plan plan = Decide(In(Mode::kThroughput), Heavy(), Lone());
  EXPECT_EQ(plan.mode, Mode::kThroughput);
  EXPECT_EQ(plan.way.strategy, kHalveAndAdd);
  EXPECT_EQ(plan.operations, 1);
}

TEST_P(Workers, ABacklogGoesToWholeVectorsOfLanes) {
  Load load = Flood();
  load.idle = others();
  for (const Mode mode : {Mode::kAuto, Mode::kThroughput}) {
    const Plan plan = Decide(In(mode), Heavy(), load);
    EXPECT_EQ(plan.mode, Mode::kThroughput);
    EXPECT_EQ(plan.way.strategy, kLanes);
    EXPECT_EQ(plan.operations % 4, 0);
    EXPECT_LE(plan.way.Cost(plan.operations), kSlice);
  }
}

TEST_P(Workers, AsManyRequestsAsWorkersGetOneEach) {
  const Plan plan = Decide(In(Mode::kAuto), Heavy(),
                           {.gathered = GetParam(), .backlog = GetParam(), .idle = others()});
  EXPECT_EQ(plan.operations, 1);
  EXPECT_EQ(plan.way.threads, 1);
}

TEST_P(Workers, AutoLeavesTheOtherFreeWorkersTheirPart) {
  const int waiting = 8 * GetParam();
  const Load load{.gathered = waiting, .backlog = waiting, .idle = others()};
  EXPECT_EQ(Decide(In(Mode::kAuto), Light(), load).operations, 8);
}

TEST_P(Workers, NoLoadLeadsToAnImpossibleOrLosingPlan) {
  std::vector<Way> ways = Heavy();
  ways.push_back({kProducerAddition, 2, 1, 310us, 310us, 50us});
  ways.push_back({kTwoWay, 1, 1, 500us, 500us, 50us});
  ways.push_back({.strategy = kProducerHalving, .threads = 2});  // Not measured.
  for (const Mode mode : {Mode::kAuto, Mode::kLatency, Mode::kThroughput}) {
    for (int idle = 0; idle <= others(); ++idle) {
      for (int gathered = 1; gathered <= 200; ++gathered) {
        const Plan plan = Decide(In(mode), ways, {gathered, gathered, idle, idle / 2});
        ASSERT_LE(plan.way.threads, idle + 1);
        ASSERT_GE(plan.operations, 1);
        ASSERT_LE(plan.operations, plan.mode == Mode::kLatency ? 1 : gathered);
        ASSERT_TRUE(plan.mode == Mode::kLatency || plan.way.threads == 1);
        ASSERT_TRUE(mode == Mode::kAuto ? plan.mode != Mode::kAuto : plan.mode == mode);
        ASSERT_TRUE(plan.way.measured());
        ASSERT_LE(plan.way.Cost(plan.operations), ways[0].Cost(plan.operations));
      }
    }
  }
}

TEST_P(Workers, APinnedStrategyRunsAsAsked) {
  const Plan plan = Decide({Mode::kLatency, kPartition, 7}, Heavy(), Lone());
  EXPECT_EQ(plan.way.strategy, kPartition);
  EXPECT_EQ(plan.way.threads, 7);
  EXPECT_EQ(Decide({Mode::kThroughput, kLanes, 1}, Heavy(), Lone()).way.strategy, kLanes);
}

TEST_P(Workers, CheapRequestsStayTogetherThoughWorkersAreFree) {
  const int grain = Grain(In(Mode::kAuto), Light());
  EXPECT_EQ(grain, 48);
  const Plan plan = Decide(In(Mode::kAuto), Light(),
                           {.gathered = 16, .backlog = 1, .idle = others(), .grain = grain});
  EXPECT_EQ(plan.way.strategy, kLanes);
  EXPECT_EQ(plan.operations, 16);
  EXPECT_EQ(Grain(In(Mode::kLatency), Light()), 1);
  EXPECT_EQ(Grain(In(Mode::kAuto), Heavy()), 1);
}

TEST(Policy, AHelperThatIsAwakePaysSoonerThanOneAsleep) {
  EXPECT_EQ(Decide(In(Mode::kAuto), Light(), {.idle = 1, .awake = 0}).way.threads, 1);
  EXPECT_EQ(Decide(In(Mode::kAuto), Light(), {.idle = 1, .awake = 1}).way.threads, 2);
}

TEST(Policy, LanesRunOnlyWhenQuickerThanOneByOne) {
  const auto strategy_for = [](int gathered) {
    return Decide(In(Mode::kThroughput), Light(), {gathered, gathered}).way.strategy;
  };
  EXPECT_EQ(strategy_for(2), kSequential);
  EXPECT_EQ(strategy_for(3), kLanes);
}

TEST(Policy, ANearDeadlineShortensTheSlice) {
  Load load{.gathered = 100, .backlog = 100, .time_left = 400us};
  EXPECT_EQ(Decide(In(Mode::kAuto), Heavy(), load).operations, 4);
  load.time_left = 320us;
  EXPECT_EQ(Decide(In(Mode::kAuto), Heavy(), load).operations, 1);
}

TEST(Policy, WithNothingMeasuredItRunsSequentially) {
  const std::vector<Way> ways = {{}, {.strategy = kLanes, .lanes = 8}};
  const Plan plan = Decide(In(Mode::kAuto), ways, {.gathered = 50, .backlog = 50});
  EXPECT_EQ(plan.way.strategy, kSequential);
  EXPECT_EQ(plan.operations, 1);
}

}  // namespace
}  // namespace ecsm::server
