// Which keys get tables and which lose them, on a made-up clock.
#include "scheduler/key_tables.h"

#include <gtest/gtest.h>

#include <thread>

namespace ecsm::server {
namespace {

class KeyTableCache : public testing::Test {
 protected:
  static constexpr Curve kCurve = Curve::kP256;
  static constexpr int kEnough = KeyTables::kUsesToEarn + 1;
  static constexpr size_t kRoom = 2;

  PublicKey NewKey() const {
    GenerateKeyOp pair;
    engine_.Run(kCurve, pair);
    return pair.public_key.value();
  }
  // Whether the last use found a table.
  bool Use(const PublicKey& key, int times = 1, std::string_view identity = "a") {
    KeyTables::Found found;
    while (times-- > 0) {
      found = tables_.Use(identity, key, now_);
      if (found.build != nullptr) found.build->Run();
      EXPECT_EQ(found.tabulated.value_or(key), key);
      EXPECT_LE(tables_.totals().bytes, kRoom * engine_.TableBytes(kCurve));
    }
    return found.tabulated && found.tabulated->table_bytes() > 0;
  }

  const Engine engine_;
  KeyTables tables_{engine_, kRoom * engine_.TableBytes(kCurve)};
  Clock::time_point now_{std::chrono::hours(1)};
  const PublicKey first_ = NewKey();
  const PublicKey second_ = NewKey();
  const PublicKey third_ = NewKey();
};

TEST_F(KeyTableCache, AKeyEarnsItsTableByUse) {
  EXPECT_FALSE(Use(first_, kEnough - 1));
  EXPECT_TRUE(Use(first_));
  EXPECT_FALSE(Use(second_));
}

TEST_F(KeyTableCache, OneIdentityNeverMeetsAnothersTable) {
  EXPECT_TRUE(Use(first_, kEnough, "a"));
  EXPECT_FALSE(Use(first_, 1, "b"));
}

TEST_F(KeyTableCache, AFloodBuildsNothingEvictsNothingAndKeepsNobodyOut) {
  EXPECT_TRUE(Use(first_, kEnough));
  for (int i = 0; i < 100'000; ++i) {
    Use(third_, 1, std::to_string(i));  // As new to the cache as a new key, and quicker to make.
    if (i % 500 == 0) Use(second_);
  }
  EXPECT_TRUE(Use(first_));
  EXPECT_TRUE(Use(second_));
  EXPECT_EQ(tables_.totals().tables, 2U);
}

TEST_F(KeyTableCache, OnlyAMuchBusierKeyTakesTheTableOfTheLeastUsed) {
  Use(first_, 10 * kEnough);
  Use(second_, kEnough);
  EXPECT_FALSE(Use(third_, 2 * kEnough));
  EXPECT_TRUE(Use(third_, kEnough));
  EXPECT_TRUE(Use(first_));
  EXPECT_FALSE(Use(second_));
}

TEST_F(KeyTableCache, ATableOutOfUseGivesWay) {
  Use(first_, kEnough, "a");
  Use(second_, kEnough, "b");
  EXPECT_FALSE(Use(third_, kEnough, "c"));
  now_ += 10 * KeyTables::kHalfLife;
  EXPECT_TRUE(Use(third_, kEnough, "c"));
}

TEST_F(KeyTableCache, ABusyIdentityCannotKeepAnotherOut) {
  Use(first_, 10 * kEnough, "busy");
  Use(second_, 10 * kEnough, "busy");
  EXPECT_TRUE(Use(third_, kEnough, "modest"));
  for (const PublicKey* key : {&first_, &second_}) Use(*key, 20 * kEnough, "busy");
  EXPECT_TRUE(Use(third_, 1, "modest"));
}

TEST_F(KeyTableCache, OneTableIsBuiltAtATime) {
  int builds = 0;
  for (int i = 0; i < 3 * kEnough; ++i) {
    for (const PublicKey* key : {&first_, &second_}) {
      const KeyTables::Found found = tables_.Use("a", *key, now_);
      EXPECT_FALSE(found.tabulated);
      builds += found.build != nullptr ? 1 : 0;
    }
  }
  EXPECT_EQ(builds, 1);
}

TEST_F(KeyTableCache, ThreadsGetTheirOwnKeysWhileTablesComeAndGo) {
  constexpr int kUses = 20 * kEnough;
  {
    std::vector<std::jthread> threads;
    for (const PublicKey* key : {&first_, &second_, &third_, &first_}) {
      threads.emplace_back([this, key] {
        for (int i = 0; i < kUses; ++i) {
          const KeyTables::Found found =
              tables_.Use("a", *key, now_ + i / (2 * kEnough) * 20 * KeyTables::kHalfLife);
          if (found.build != nullptr) found.build->Run();
          ASSERT_EQ(found.tabulated.value_or(*key), *key);
        }
      });
    }
  }
  const KeyTables::Totals totals = tables_.totals();
  EXPECT_EQ(totals.hits + totals.misses, 4U * kUses);
  EXPECT_EQ(totals.bytes, totals.tables * engine_.TableBytes(kCurve));
  EXPECT_TRUE(totals.tables >= 1 && totals.tables <= kRoom);
}

}  // namespace
}  // namespace ecsm::server
