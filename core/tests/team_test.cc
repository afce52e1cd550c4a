#include "ecsm/team.h"

#include <set>
#include <thread>

#include "every_backend.h"

namespace ecsm::test {
namespace {

using std::chrono::microseconds;

// Never comes for its share.
class AbsentHelper : public Helper {
  void Wake() override {}
};

TEST(Team, TakesOverTheSharesOfHelpersThatNeverBegin) {
  AbsentHelper absent[3];
  Helper* const helpers[] = {&absent[0], &absent[1], &absent[2]};
  Team team(helpers, {});
  std::vector<int> order;
  team.Run([&](int share) { order.push_back(share); });
  EXPECT_EQ(order, (std::vector{0, 1, 2, 3}));
  EXPECT_EQ(team.threads_used(), 1);
  EXPECT_FALSE(absent[0].RunOffer());
}

TEST(Team, WaitsForEveryHelperWhenAskedTo) {
  const HelperPool pool(kMaxThreads - 1, microseconds(0));
  Team team(pool.helpers(), {.wait_for_helpers = true, .spin = microseconds(1)});
  std::array<std::thread::id, kMaxThreads> threads;
  std::atomic<int> finished = 0;
  team.Run([&](int share) {
    team.Await(finished, share);
    threads[share] = std::this_thread::get_id();
    finished.store(share + 1, std::memory_order_release);
  });
  EXPECT_EQ(std::set(threads.begin(), threads.end()).size(), kMaxThreads);
  EXPECT_EQ(team.threads_used(), kMaxThreads);
}

// A sleep may last longer than asked but never shorter, so load cannot fail this.
TEST(Team, ModelsAConsumersLastStepAfterItsProducerAndTheRestBesideIt) {
  constexpr std::chrono::milliseconds kStep(5);
  AbsentHelper absent;
  Helper* const helpers[] = {&absent};
  Team::Model model;
  Team team(helpers, {.model = &model});
  std::atomic<int> produced = 0;
  const auto start = std::chrono::steady_clock::now();
  team.Run([&](int share) {
    for (int step = 1, seen = 0; step <= 2; ++step) {
      if (share == 1 && seen < step) seen = team.Await(produced, step);
      std::this_thread::sleep_for(kStep);
      if (share == 0) produced = step;
    }
  });
  EXPECT_GE(std::chrono::steady_clock::now() - start - model.saved, 3 * kStep);
  EXPECT_GE(model.saved, kStep);
}

TEST_P(EveryCurve, GivesTheSameAnswerWithNoHelperAndWithEveryHelper) {
  const Engine engine;
  const Big k = RandomScalar();
  const PrivateKey key = Private(k);
  const PublicKey peer = Public(oracle_.Multiply(RandomScalar()));
  const Big expected = oracle_.X(oracle_.Multiply(0, k, peer.point()));
  const HelperPool pool(kMaxThreads - 1, microseconds(0));
  AbsentHelper absent[kMaxThreads - 1];
  std::vector<Helper*> absentees;
  for (Helper& helper : absent) absentees.push_back(&helper);

  for (const Method& method : engine.Methods(info_.id, Operation::kEcdh)) {
    for (int threads = method.min_threads; threads <= method.max_threads; ++threads) {
      for (const bool present : {false, true}) {
        Team team((present ? pool.helpers() : absentees).first(threads - 1),
                  {.wait_for_helpers = present});
        EcdhOp op;
        op.key = &key;
        op.peer = &peer;
        EcdhOp* const ops[] = {&op};
        engine.Run<EcdhOp>(info_.id, method.strategy, team, ops);
        EXPECT_EQ(Big(op.shared_secret.Reveal()), expected) << Name(method.strategy) << threads;
        EXPECT_EQ(team.threads_used(), present ? threads : 1);
      }
    }
  }
}

}  // namespace
}  // namespace ecsm::test
