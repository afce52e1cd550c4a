// Whose turn it is and what shares a turn, on a made-up clock and without threads.
#include "scheduler/backlog.h"

#include <gtest/gtest.h>

#include <deque>
#include <map>
#include <random>

#include "scheduler/planner.h"

namespace ecsm::server {
namespace {

using namespace std::chrono_literals;

class IdleJob final : public Job {
  void Done(const Execution& /*execution*/) override {}
  void Dropped(DropReason /*reason*/) override {}
};

class Turns : public testing::Test {
 protected:
  void Push(Share& share, int count, Curve curve, Priority priority = Priority::kBulk,
            Schedule schedule = {}, size_t bytes = 0) {
    std::vector<Job*> pushed;
    while (count-- > 0) {
      Job& job = *pushed.emplace_back(&jobs_.emplace_back());
      job.share = &share;
      job.curve = curve;
      job.priority = priority;
      job.schedule = schedule;
      job.bytes_to_hash = bytes;
    }
    backlog_.Push({&share, WorkKind::Of(*pushed.front()), WorkList(pushed)});
  }

  // One turn of up to `most` jobs. Each is expected to take 100 µs, but one on P-521 takes 1,000.
  std::vector<const Job*> Serve(int most = 1) {
    backlog_.Next();
    Backlog::Turn turn;
    backlog_.Take(most, 100us, turn);
    std::vector<const Job*> served;
    for (Backlog::Portion& portion : turn) {
      portion.work.ForEach([&](Work& work) {
        const Job& job = *served.emplace_back(&static_cast<Job&>(work));
        portion.cost += job.curve == Curve::kP521 ? 1000us : 100us;
        ++by_curve_[job.curve];
        ++by_share_[job.share];
      });
    }
    backlog_.Settle(turn);
    return served;
  }

  void CountTurns(int turns, int most = 1) {
    by_curve_.clear();
    by_share_.clear();
    while (turns-- > 0) Serve(most);
  }

  Share a_, b_, c_;
  Backlog backlog_;
  std::map<Curve, int> by_curve_;
  std::map<const Share*, int> by_share_;

 private:
  std::deque<IdleJob> jobs_;
};

TEST_F(Turns, AnInteractiveJobGoesBeforeItsSharesBulkWork) {
  Push(a_, 1000, Curve::kP384);
  CountTurns(10);
  Push(a_, 1, Curve::kP256, Priority::kInteractive);
  EXPECT_EQ(Serve().front()->curve, Curve::kP256);
}

TEST_F(Turns, InteractiveWorkCannotStarveBulkWork) {
  Push(a_, 1000, Curve::kP256, Priority::kInteractive);
  Push(a_, 1000, Curve::kP384);
  CountTurns(310);
  EXPECT_EQ(by_curve_[Curve::kP384], 10);
}

TEST_F(Turns, KindsOfWorkShareTimeNotTurns) {
  Push(a_, 1000, Curve::kP521);
  Push(a_, 1000, Curve::kP256);
  CountTurns(110);
  EXPECT_EQ(by_curve_[Curve::kP521], 10);
}

TEST_F(Turns, AKindThatKeepsRunningDryRemembersWhatItHasHad) {
  Push(a_, 1, Curve::kP521);
  Push(a_, 1000, Curve::kP256);
  for (int i = 0; i < 110; ++i) {
    if (Serve().front()->curve == Curve::kP521) Push(a_, 1, Curve::kP521);
  }
  EXPECT_EQ(by_curve_[Curve::kP521], 10);
}

TEST_F(Turns, IdlingEarnsNoCredit) {
  Push(a_, 1000, Curve::kP384);
  CountTurns(500);
  Push(a_, 1000, Curve::kP256);
  Push(b_, 1000, Curve::kP224);
  CountTurns(200);
  EXPECT_NEAR(by_curve_[Curve::kP256], 50, 1);
  EXPECT_NEAR(by_share_[&b_], 100, 1);
}

TEST_F(Turns, OnlyJobsThatMayRunTogetherGather) {
  Push(a_, 3, Curve::kP256, Priority::kBulk, {Mode::kAuto, std::nullopt});
  Push(b_, 2, Curve::kP256, Priority::kBulk, {Mode::kThroughput, std::nullopt});
  Push(a_, 1, Curve::kP256, Priority::kBulk, {Mode::kLatency, std::nullopt});
  Push(a_, 1, Curve::kP256, Priority::kBulk, {Mode::kThroughput, Strategy::kLanes});
  Push(a_, 1, Curve::kP384);
  EXPECT_EQ(backlog_.Next().gathered, 5);
  EXPECT_EQ(Serve(64).size(), 5U);
}

TEST_F(Turns, SharesGetTimeByWeightWhateverTheirPrioritiesAndKinds) {
  b_.weight = 3;
  for (const Curve curve : {Curve::kP192, Curve::kP224, Curve::kP256}) {
    Push(a_, 1000, curve, Priority::kInteractive);
  }
  Push(b_, 1000, Curve::kP384);
  Push(c_, 1000, Curve::kP521, Priority::kInteractive);
  CountTurns(410);
  EXPECT_NEAR(by_share_[&a_], 100, 2);
  EXPECT_NEAR(by_share_[&b_], 300, 3);
  EXPECT_NEAR(by_share_[&c_], 10, 1);
}

TEST_F(Turns, AQuietShareIsNextWheneverItAsks) {
  for (const Priority priority : {Priority::kInteractive, Priority::kBulk}) {
    Push(a_, 4096, Curve::kP521, priority);
    Push(b_, 4096, Curve::kP384, priority);
  }
  for (int i = 0; i < 50; ++i) {
    CountTurns(4, 7);
    Push(c_, 1, Curve::kP256, i % 2 == 0 ? Priority::kBulk : Priority::kInteractive);
    if (Serve(7).front()->share != &c_) {  // Another may have been level with it.
      ASSERT_EQ(Serve(7).front()->share, &c_);
    }
  }
}

TEST_F(Turns, ATurnIsChargedAsItBegins) {
  Push(a_, 100, Curve::kP256);
  Push(b_, 100, Curve::kP384);
  Backlog::Turn first;
  backlog_.Next();
  backlog_.Take(5, 100us, first);
  CountTurns(5);
  EXPECT_EQ(by_share_[&b_], 5);
}

TEST_F(Turns, TimeOwedCountsAgainstTheNextTurns) {
  a_.account->owed_nanos = Nanos(2ms).count();
  Push(a_, 100, Curve::kP256);
  Push(b_, 100, Curve::kP384);
  CountTurns(20);
  EXPECT_EQ(by_share_[&b_], 20);
}

TEST_F(Turns, FillingTheTurnsOfOthersGainsAShareNothing) {
  Push(a_, 10'000, Curve::kP256);
  Push(b_, 10'000, Curve::kP384);
  Push(c_, 1, Curve::kP256);
  for (int i = 0; i < 300; ++i) {
    const int before = by_share_[&c_];
    Serve(7);
    if (by_share_[&c_] > before) Push(c_, 1, Curve::kP256);
  }
  EXPECT_NEAR(by_share_[&a_], by_share_[&b_], 20);
}

TEST_F(Turns, ALargeMessageJoinsNoOtherTurn) {
  Push(a_, 2, Curve::kP256);
  Push(b_, 2, Curve::kP256, Priority::kBulk, {}, 1 << 20);
  EXPECT_EQ(Serve(64).size(), 2U);
  EXPECT_EQ(Serve(64).size(), 1U);
}

TEST_F(Turns, ManySharesFillTheSameLanesAndLeaveNothingBehind) {
  std::deque<Share> shares(20'000);
  for (Share& share : shares) Push(share, 1, Curve::kP256);
  CountTurns(20'000 / 50, 50);
  EXPECT_TRUE(backlog_.empty());
  for (const Share& share : shares) {
    ASSERT_FALSE(backlog_.Knows(share));
    ASSERT_EQ(share.account.use_count(), 1);
  }
}

TEST(WorkLists, KeepTheirOrderHoweverTheyAreCut) {
  std::minstd_rand random(1);
  std::deque<IdleJob> jobs;
  std::deque<Job*> expected;
  WorkList list;
  for (int round = 0; round < 2000; ++round) {
    std::vector<Job*> more(1 + random() % 40);
    for (Job*& job : more) {
      job = expected.emplace_back(&jobs.emplace_back());
      job->bytes_to_hash = random() % 10;
    }
    list.Append(WorkList(more));

    const auto most = static_cast<int>(1 + random() % 100);
    const size_t most_bytes = random() % 500;
    const WorkList taken = list.TakeFront(most, most_bytes);
    size_t bytes = 0;
    taken.ForEach([&](Work& work) {
      EXPECT_EQ(&work, expected.front());
      bytes += expected.front()->bytes_to_hash;
      expected.pop_front();
    });
    ASSERT_EQ(list.size(), std::ssize(expected));
    ASSERT_EQ(taken.bytes(), bytes);
    ASSERT_TRUE(taken.size() <= most && bytes <= most_bytes);
    ASSERT_TRUE(expected.empty() || taken.size() == most ||
                bytes + expected.front()->bytes_to_hash > most_bytes);
  }
}

}  // namespace
}  // namespace ecsm::server
