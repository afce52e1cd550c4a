// How trials and live timings become expected costs, on a made-up clock.
#include "scheduler/costs.h"

#include <gtest/gtest.h>

#include <array>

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

  Way Expected(size_t way, Nanos later = {}) { return costs_.Expected(kStart + later, 40us)[way]; }
  void Live(size_t way, Nanos time, int times) {
    while (times-- > 0) costs_.AddLive({Mode::kLatency, Expected(way), 1}, time, kStart);
  }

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

TEST_F(MeasuredCosts, DropATeamThatLosesAndTryItAgainLater) {
  const auto threads = [&](Nanos later) {
    const Load one_awake{.idle = 1, .awake = 1};
    return Decide({}, costs_.Expected(kStart + later, 40us), one_awake).way.threads;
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

  trials = 0;
  for (Nanos later = 0s; later < 10min; later += 10ms) {
    if (costs.TakeTrial(kStart + later, 1)) ++trials;
  }
  EXPECT_GT(trials, 2 * 10);
  EXPECT_LT(trials, 2 * 20);
}

}  // namespace
}  // namespace ecsm::server
