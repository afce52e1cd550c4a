#include "keys/rotation.h"

#include "keys/key_record.h"
#include "keys/tests/fixtures.h"

namespace ecsm::server {
namespace {

using enum ScheduledStep::Kind;

constexpr Millis kMinute = 60'000;
constexpr Millis kMade = 1'800'000'000'000;  // As in the fixtures.

class RotationTest : public testing::Test {
 protected:
  RotationTest() {
    EXPECT_SUCCESS(CreateSigningKey(key_));
    key_.SetSchedule({{.period = 86400, .lead = 1200, .retention = 7200, .since = kMade}});
  }

  // As a commit at this time would leave it, once every server has confirmed it.
  void Commit(Millis now) {
    key_.Confirm(kThisRevision);
    for (KeyVersion& version : key_.versions) version.retired = std::min(version.retired, now);
    key_.schedule->since = std::min(key_.schedule->since, now);
    key_ = ReadKeyRecord(TestEngine(), WriteKeyRecord(key_).Reveal()).value();
  }
  void Stage() {
    ASSERT_SUCCESS(Rotate(key_));
    Commit(kMade);
  }
  // Counts the lead whenever that is due, and gives the time at which the promotion is.
  Millis ServeFrom(Millis start) {
    while (Next().kind == kCountLead) {
      const Millis now = std::max(start, Next().due);
      CountLead(key_.staged, now, now - start);
      Commit(now);
    }
    return Next().due;
  }
  ScheduledStep Next() const { return FirstStep(key_, /*held=*/false).value(); }

  StoredKey key_;
};

TEST_F(RotationTest, AddsPromotesAndDisablesInTurn) {
  EXPECT_EQ(Next(), (ScheduledStep{kRotate, 0, kMade + 24 * 60 * kMinute}));
  ASSERT_SUCCESS(Rotate(key_));
  EXPECT_FALSE(FirstStep(key_, /*held=*/false));  // No lead runs while a server lacks the version.
  Commit(kMade);
  const Millis start = kMade + 5 * kMinute;
  EXPECT_EQ(ServeFrom(start), start + 20 * kMinute);
  EXPECT_EQ(Next().kind, kPromote);
  ASSERT_SUCCESS(key_.Promote(2));
  Commit(kMade + 30 * kMinute);
  EXPECT_EQ(Next(), (ScheduledStep{kDisable, 1, kMade + 150 * kMinute}));
  ASSERT_SUCCESS(key_.Disable(1));
  EXPECT_EQ(StepsAhead(key_).size(), 1U);
  EXPECT_EQ(Next().kind, kRotate);
}

TEST_F(RotationTest, DowntimeDoesNotCountAsLead) {
  Stage();
  CountLead(key_.staged, kMade, 0);
  CountLead(key_.staged, kMade + 5 * kMinute, 5 * kMinute);
  const Millis restart = kMade + 1000 * kMinute;
  EXPECT_EQ(ServeFrom(restart), restart + 15 * kMinute);
}

TEST_F(RotationTest, TheLeadStartsAgainWhenVerifiersCouldNotHaveFetchedTheKey) {
  Stage();
  ServeFrom(kMade);
  ASSERT_SUCCESS(key_.Disable(0));
  EXPECT_TRUE(StepsAhead(key_).empty());
  ASSERT_SUCCESS(key_.Enable(0));
  Commit(kMade + 60 * kMinute);
  EXPECT_EQ(ServeFrom(kMade), kMade + 80 * kMinute);
  ASSERT_SUCCESS(key_.SetPublished(true));
  Commit(kMade + 90 * kMinute);
  EXPECT_EQ(ServeFrom(kMade), kMade + 110 * kMinute);
}

TEST_F(RotationTest, LeavesAloneWhatPeopleHaveDecided) {
  Stage();
  ASSERT_SUCCESS(key_.Disable(2));
  EXPECT_EQ(Next().kind, kRotate);

  Stage();
  ASSERT_SUCCESS(key_.Promote(3));
  ASSERT_SUCCESS(key_.Promote(1));  // A way back. The schedule must not promote 3 again.
  Commit(kMade);
  EXPECT_EQ(Next(), (ScheduledStep{kDisable, 3, kMade + 120 * kMinute}));
  ASSERT_SUCCESS(key_.Enable(3));
  EXPECT_EQ(StepsAhead(key_).size(), 1U);
}

TEST_F(RotationTest, RetiresAStagedVersionThatANewerOneReplaces) {
  Stage();
  Stage();
  EXPECT_EQ(key_.staged.number, 3U);
  EXPECT_EQ(StepsAhead(key_).back(), (ScheduledStep{kDisable, 2, kMade + 120 * kMinute}));
}

TEST_F(RotationTest, DeletesOnlyWhenAskedAndNeverWhatIsProtected) {
  const auto deletions = [this] {
    return std::ranges::count(StepsAhead(key_), kDelete, &ScheduledStep::kind);
  };
  Stage();
  ASSERT_SUCCESS(key_.Promote(2));
  ASSERT_SUCCESS(key_.Disable(1));
  Commit(kMade);
  EXPECT_EQ(deletions(), 0);
  key_.schedule->delete_after = 60;
  EXPECT_EQ(deletions(), 1);
  key_.deletion_protected = true;
  EXPECT_EQ(deletions(), 0);
  key_.deletion_protected = false;
  ASSERT_SUCCESS(key_.TakeVersionsOf(key_.Delete(1).value()));
  EXPECT_EQ(deletions(), 0);
}

TEST_F(RotationTest, NeitherDowntimeNorAPauseShortensTheWaitBeforeADeletion) {
  key_.schedule->delete_after = 600;
  key_.schedule->period = 100'000'000;
  Stage();
  ASSERT_SUCCESS(key_.Promote(2));
  Commit(kMade);
  const Millis late = kMade + 1000 * kMinute;
  ASSERT_SUCCESS(DisableRetired(key_, 1, late));
  Commit(late);
  EXPECT_EQ(Next(), (ScheduledStep{kDelete, 1, late + 10 * kMinute}));
  ASSERT_SUCCESS(key_.Disable(0));
  ASSERT_SUCCESS(key_.Enable(0));
  Commit(late + 60 * kMinute);
  EXPECT_EQ(Next(), (ScheduledStep{kDelete, 1, late + 70 * kMinute}));
}

TEST_F(RotationTest, HoldsARotationForWhichTheKeyHasNoRoom) {
  const std::optional<RotationSchedule> schedule = std::exchange(key_.schedule, {});
  while (key_.enabled_versions() < kMaxEnabledVersions) ASSERT_SUCCESS(Rotate(key_));
  key_.SetSchedule(schedule);
  EXPECT_FALSE(FirstStep(key_, /*held=*/false));
  EXPECT_EQ(FirstStep(key_, /*held=*/true).value().waits_for, "an old version to be disabled");
}

TEST(ServingTime, StartsAgainAfterASilenceOrAStepOfTheClock) {
  ServingTime serving;
  for (const Millis start : {kMade, kMade + 60 * kMinute, kMade}) {
    for (Millis passed = 0; passed <= kMinute; passed += 500) {
      serving.StillServing(start + passed);
      ASSERT_EQ(serving.length(), passed);
    }
  }
}

TEST(RotationSchedule, TheDefaultLeadIsNeverUnderAnHour) {
  EXPECT_EQ(CompleteSchedule({.period = 3601}).value().lead, 3600);
  EXPECT_EQ(CompleteSchedule({.period = 86400}).value().lead, 43200);
  EXPECT_EQ(CompleteSchedule({.period = 7'776'000}).value().lead, 86400);
  EXPECT_FALSE(CompleteSchedule({.period = 3600}).ok());
}

}  // namespace
}  // namespace ecsm::server
