// Who is refused as the server fills, the rate limit, and the metrics for each identity.
#include "access/admission.h"

#include <deque>
#include <map>
#include <thread>

#include "access/accounts.h"
#include "support/refusal.h"
#include "support/testing.h"

namespace ecsm::server {
namespace {

using namespace std::chrono_literals;
constexpr Priority kBulk = Priority::kBulk;
constexpr Priority kInteractive = Priority::kInteractive;
constexpr Amount kDefaultLimits = {65536, 64 << 20, 1024};

// An identity, and the rooms that it holds.
struct Tenant {
  bool Take(Admission& admission, Amount amount, Priority priority = kInteractive) {
    absl::StatusOr<Room> room = admission.Admit(account, amount, priority);
    if (!room.ok()) return false;
    rooms.push_back(*std::move(room));
    return true;
  }
  void Flood(Admission& admission, Amount amount, Priority priority = kInteractive) {
    while (Take(admission, amount, priority)) {
    }
  }

  Account account;
  std::deque<Room> rooms;
};

TEST(Admission, ARefusalNamesItsLimitAndHoldsNothing) {
  Admission admission({80, 8000, 1});
  Account account;
  {
    const auto held = admission.Admit(account, {60, 6000, 1}, kInteractive);
    const absl::Status refused = admission.Admit(account, {11, 1}, kInteractive).status();
    EXPECT_ERROR(refused, kResourceExhausted, "--max_queue_operations");
    EXPECT_TRUE(RetryAfter(refused));
    EXPECT_ERROR(admission.Admit(account, {1, 1001}, kInteractive), kResourceExhausted,
                 "--max_queue_bytes");
    EXPECT_ERROR(admission.Admit(account, {1, 1, 1}, kInteractive), kResourceExhausted,
                 "--max_streams");
    EXPECT_SUCCESS(admission.Admit(account, {10, 1000}, kInteractive));
  }
  EXPECT_EQ(admission.used().operations + admission.used().bytes + admission.used().streams, 0);
  for (const Limit limit : {Limit::kOperations, Limit::kBytes, Limit::kStreams}) {
    EXPECT_EQ(account.refusals[static_cast<size_t>(limit)], 1U);
  }
  EXPECT_EQ(account.operations_admitted, 70U);
}

TEST(Admission, ARoomGrowsAndGivesBackItsOperationsFirst) {
  Admission admission({8, 800, 1});
  Account account;
  Room room = admission.Admit(account, {.bytes = 100}, kInteractive).value();
  ASSERT_SUCCESS(room.Add({2, 50}, kInteractive));
  EXPECT_ERROR(room.Add({1, 800}, kInteractive), kResourceExhausted, "bytes");
  EXPECT_EQ(admission.used().operations, 2);
  room.ReleaseOperations();
  EXPECT_EQ(admission.used().operations, 0);
  EXPECT_EQ(account.bytes.amount(), 150);
}

TEST(Admission, AnEmptyQueueTakesARequestOfAnySize) {
  Admission admission({1, 1, 1});
  Account account;
  EXPECT_SUCCESS(admission.Admit(account, {4096, 1 << 22}, kBulk));
}

TEST(Admission, ACallerAloneGetsSevenEighthsAndItsBatchesLeaveRoomForItsCalls) {
  Admission admission(kDefaultLimits);
  Tenant alone;
  alone.Flood(admission, {.operations = 1}, kBulk);
  EXPECT_EQ(admission.used().operations, 65536 / 32 * 27);
  alone.Flood(admission, {.operations = 1});
  EXPECT_EQ(admission.used().operations, 65536 / 8 * 7);
}

TEST(Admission, TheLargestRequestFitsBesideACallerWhoNeverReads) {
  Admission admission(kDefaultLimits);
  Tenant flood;
  Tenant quiet;
  flood.account.share.weight = kMaxWeight;
  flood.Flood(admission, {1, 1 << 10});
  flood.Flood(admission, {.bytes = 1 << 10});
  EXPECT_TRUE(quiet.Take(admission, {4096, 5 << 20}, kBulk));
}

TEST(Admission, ANewcomerFindsRoomAfterSeveralFloodsThatNeverLetGo) {
  Admission admission(kDefaultLimits);
  std::deque<Tenant> floods(8);
  for (Tenant& flood : floods) {
    for (const Amount amount : {Amount{4096, 4 << 20}, {16, 0}, {0, 16 << 10}, {0, 0, 1}}) {
      flood.Flood(admission, amount);
    }
  }
  EXPECT_LE(admission.used().operations, kDefaultLimits.operations);
  EXPECT_LE(admission.used().bytes, kDefaultLimits.bytes);
  Tenant quiet;
  EXPECT_TRUE(quiet.Take(admission, {32, 40 << 10, 1}, kBulk));
}

TEST(Admission, FloodsEndUpWithRoomInTheRatioOfTheirWeights) {
  for (const Amount each : {Amount{.operations = 64}, {.bytes = 64 << 10}, {.streams = 1}}) {
    Admission admission(kDefaultLimits);
    Tenant light;
    Tenant heavy;
    heavy.account.share.weight = 3;
    // The light one comes first, and is always the first to ask for room that has come free.
    for (int turn = 0; turn < 2000; ++turn) {
      for (Tenant* tenant : {&light, &heavy}) {
        if (!tenant->rooms.empty()) tenant->rooms.pop_front();
        light.Flood(admission, each);
        heavy.Flood(admission, each);
      }
    }
    EXPECT_NEAR(1.0 * heavy.rooms.size() / light.rooms.size(), 3, 0.1);
  }
}

TEST(Admission, WaitsForTheStoreAreShared) {
  Admission admission(kDefaultLimits);
  Tenant flood;
  Tenant quiet;
  flood.Flood(admission, {.operations = 1024});
  size_t parked = 0;
  while (flood.rooms[parked].Park().ok()) ++parked;
  EXPECT_EQ(parked, 32U);
  EXPECT_EQ(flood.account.refusals[static_cast<size_t>(Limit::kKeyStore)], 1U);
  EXPECT_SUCCESS(flood.rooms[0].Park()) << "another part of a call that waits already";
  flood.rooms[0].Unpark();
  EXPECT_ERROR(flood.rooms[parked].Park(), kResourceExhausted, "waiting for the key store");

  ASSERT_TRUE(quiet.Take(admission, {.operations = 1024}));
  EXPECT_SUCCESS(quiet.rooms[0].Park());
  quiet.rooms[0].Unpark();
  flood.rooms[0].Unpark();
  EXPECT_SUCCESS(flood.rooms[parked].Park());
}

TEST(Admission, RacingCallsAndChangesOfWeightLeaveNothingBehind) {
  Admission admission({.operations = 1024});
  std::array<Account, 2> accounts;
  {
    std::array<std::jthread, 4> threads;
    for (int t = 0; t < 4; ++t) {
      threads[t] = std::jthread([&admission, &account = accounts[t % 2]] {
        for (int i = 0; i < 20'000; ++i) {
          account.share.weight = 1 + i % kMaxWeight;
          std::ignore = admission.Admit(account, {.operations = 1 + i % 500}, kInteractive);
        }
      });
    }
  }
  EXPECT_EQ(admission.used().operations, 0);
  // A weight that was still counted would shrink this one's share.
  Tenant first;
  Tenant second;
  first.Flood(admission, {.operations = 1});
  second.Flood(admission, {.operations = 1});
  first.rooms.resize(600);
  second.Flood(admission, {.operations = 1});
  EXPECT_EQ(second.rooms.size(), 992U - 600);
}

TEST(RateLimiter, PassesTheBurstAndThenTheRate) {
  RateLimiter limiter;
  limiter.Set({.per_second = 10, .burst = 5});
  const Clock::time_point start = Clock::now();
  EXPECT_SUCCESS(limiter.Take(5, start));
  const absl::Status refused = limiter.Take(2, start);
  EXPECT_ERROR(refused, kResourceExhausted, "10 operations a second, with a burst of 5");
  EXPECT_EQ(RetryAfter(refused), 200ms);
  EXPECT_FALSE(limiter.Take(2, start + 199ms).ok());
  EXPECT_SUCCESS(limiter.Take(2, start + 200ms));

  limiter.Set({.per_second = 10, .burst = 5});
  EXPECT_FALSE(limiter.Take(1, start + 200ms).ok()) << "a reload refills nothing";
  EXPECT_SUCCESS(limiter.Take(5, start + 1h));
  EXPECT_FALSE(limiter.Take(1, start + 1h).ok()) << "idling earns no more than the burst";
  limiter.Set({});
  EXPECT_SUCCESS(limiter.Take(4096, start + 1h));
}

TEST(RateLimiter, ABatchLargerThanTheBurstIsNotToldToRetry) {
  RateLimiter limiter;
  limiter.Set({RateLimit::kMinPerSecond, RateLimit::kMaxBurst});
  const absl::Status refused = limiter.Take(RateLimit::kMaxBurst + 1, Clock::now());
  EXPECT_ERROR(refused, kResourceExhausted, "send smaller batches");
  EXPECT_FALSE(RetryAfter(refused));
  EXPECT_SUCCESS(limiter.Take(RateLimit::kMaxBurst, Clock::now()));
  EXPECT_FALSE(limiter.Take(RateLimit::kMaxBurst, Clock::now()).ok());
}

std::map<std::string, double> OperationsByIdentity(const Accounts& accounts) {
  std::map<std::string, double> counts;
  const std::vector<prometheus::MetricFamily> families = accounts.Collect();
  for (const prometheus::ClientMetric& metric : families.front().metric) {
    EXPECT_TRUE(counts.emplace(metric.label[0].value, metric.counter.value).second);
  }
  return counts;
}

TEST(Accounts, TheHeavyCallerIsNamedAmongThousandsAndNothingIsLost) {
  Accounts accounts;
  const auto use = [&](const std::string& name, int operations) {
    accounts.Of(Identity::Unrestricted(name), 1)->operations_admitted += operations;
  };
  for (int i = 0; i < 20'000; ++i) use(std::to_string(i), 1);
  use(Accounts::kOthers, 5000);
  accounts.OfUnlisted(Identity::Unrestricted("from a certificate"))->operations_admitted += 5000;
  auto counts = OperationsByIdentity(accounts);
  EXPECT_EQ(counts.size(), Accounts::kMaxNamed + 1);
  EXPECT_EQ(counts[Accounts::kOthers], 30'000 - Accounts::kMaxNamed);
  EXPECT_EQ(OperationsByIdentity(accounts), counts) << "equals do not change places";

  use("late", 1000);
  counts = OperationsByIdentity(accounts);
  EXPECT_EQ(counts.size(), Accounts::kMaxNamed + 1);
  EXPECT_EQ(counts["late"], 1000);
  EXPECT_EQ(counts[Accounts::kOthers], 30'000 - Accounts::kMaxNamed);
}

TEST(Accounts, NamesThatComeAndGoTakeBoundedMemoryAndTheirUseIsKept) {
  Accounts accounts;
  Admission admission(kDefaultLimits);
  const Identity held = Identity::Unrestricted("held");
  const Identity streaming = Identity::Unrestricted("streaming");
  Identity limited = Identity::Unrestricted("limited");
  limited.rate_limit = {RateLimit::kMinPerSecond, 1};
  const std::shared_ptr<Account> kept = accounts.Of(held, 1);
  const auto room = admission.Admit(*accounts.Of(streaming, 1), {.streams = 1}, kInteractive);
  ASSERT_SUCCESS(accounts.Of(limited, 1)->rate.Take(1, Clock::now()));

  constexpr int kNames = 30'000;
  for (int i = 0; i < kNames; ++i) {
    const Identity passing = Identity::Unrestricted(std::to_string(i));
    ++accounts.Of(passing, 2 + i / 100)->operations_admitted;
    ++accounts.OfUnlisted(passing)->operations_admitted;
    ASSERT_LT(accounts.open(), 5 * Accounts::kOpenedBetweenSweeps);
  }
  EXPECT_EQ(accounts.Of(held, kNames), kept);
  EXPECT_EQ(accounts.Of(streaming, kNames)->streams.amount(), 1);
  EXPECT_FALSE(accounts.Of(limited, kNames)->rate.Take(1, Clock::now()).ok());
  double counted = 0;
  for (const auto& [name, operations] : OperationsByIdentity(accounts)) counted += operations;
  EXPECT_EQ(counted, 2 * kNames);
}

TEST(Accounts, AnOlderPolicyCannotUndoANewerOne) {
  Accounts accounts;
  Identity identity = Identity::Unrestricted("a");
  identity.weight = 5;
  const Account& account = *accounts.Of(identity, 2);
  identity.weight = 1;
  EXPECT_EQ(accounts.Of(identity, 1).get(), &account);
  EXPECT_EQ(account.share.weight, 5);
}

}  // namespace
}  // namespace ecsm::server
