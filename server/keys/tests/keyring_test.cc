#include "keys/keyring.h"

#include <future>

#include "keys/tests/fixtures.h"

namespace ecsm::server {
namespace {

SharedKey Named(const std::string& name) {
  StoredKey key;
  key.name = name;
  EXPECT_SUCCESS(CreateSigningKey(key));
  return std::make_shared<StoredKey>(std::move(key));
}

TEST(KeyCache, DropsAKeyThatWasReadBeforeItChanged) {
  KeyCache cache(1000);
  const uint64_t generation = cache.Generation("a");
  cache.Forget("a");
  cache.Insert(generation, Named("a"));
  EXPECT_EQ(cache.Find("a"), nullptr);
}

TEST(KeyCache, StaysWithinItsBoundAndKeepsTheKeyInUse) {
  KeyCache cache(128);
  cache.Insert(cache.Generation("busy"), Named("busy"));
  for (int i = 0; i < 500; ++i) {
    cache.Insert(cache.Generation(std::to_string(i)), Named(std::to_string(i)));
    ASSERT_NE(cache.Find("busy"), nullptr);
  }
  EXPECT_LE(cache.versions(), 128U);
}

TEST(KeyCache, NoThreadFindsAKeyOnceItIsForgottenAndNoneKeepsItInMemory) {
  KeyCache cache(1000);
  std::weak_ptr<const StoredKey> watched;
  {
    const SharedKey key = Named("a");
    watched = key;
    cache.Insert(cache.Generation("a"), key);
  }
  const auto find_everywhere = [&](bool expected) {
    std::vector<std::jthread> threads(8);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] { EXPECT_EQ(cache.Find("a") != nullptr, expected); });
    }
  };
  find_everywhere(true);
  cache.Forget("a");
  EXPECT_TRUE(watched.expired());
  find_everywhere(false);
}

class FollowerTest : public WithKeyStore {
 protected:
  void Prime(Follower& follower) {
    for (const char* name : {"a", "b"}) ASSERT_SUCCESS(Update(name, CreateSigningKey));
    for (int i = 0; i < 2; ++i) ASSERT_SUCCESS(follower.Follow());
    for (const char* name : {"a", "b"}) Cache(follower, name);
  }
  void Cache(Follower& follower, const char* name) {
    const auto key = std::make_shared<const StoredKey>(keys_->Get(name).value());
    cache_.Insert(cache_.Generation(name), key);
    follower.Cached(*key);
  }

  KeyCache cache_{1000};
};

TEST_F(FollowerTest, ForgetsWhatChangedAndThenConfirmsIt) {
  const auto observer = Reopen().value();
  Follower follower(*keys_, cache_, std::chrono::hours(1));
  Prime(follower);
  EXPECT_TRUE(follower.trusted());
  const int64_t revision = Update("a", Rotate).value().key->revision;
  ASSERT_SUCCESS(Update("new", CreateSigningKey));
  Cache(follower, "new");
  EXPECT_LT(observer->leases().Others().value().at(0).confirmed, revision);

  ASSERT_SUCCESS(follower.Follow());
  EXPECT_GE(observer->leases().Others().value().at(0).confirmed, revision);
  EXPECT_EQ(cache_.Find("a"), nullptr);
  EXPECT_NE(cache_.Find("b"), nullptr);
  EXPECT_NE(cache_.Find("new"), nullptr);
}

TEST_F(FollowerTest, ForgetsAKeyWhoseCommitWasUndoneBeforeAnyPollSawIt) {
  Follower follower(*keys_, cache_, std::chrono::hours(1));
  Prime(follower);
  const Commit saved = keys_->store().Poll(std::nullopt).value().header.commit;
  ASSERT_SUCCESS(Reopen().value()->Apply(ChangeOf("new", CreateSigningKey)));
  Cache(follower, "new");
  Sql("DELETE FROM ecsm_keys WHERE name = 'new'");
  Sql("UPDATE ecsm_store SET revision = $1, stamp = $2", {saved.revision, saved.stamp});
  ASSERT_SUCCESS(follower.Follow());
  EXPECT_EQ(cache_.Find("new"), nullptr);
}

TEST_F(FollowerTest, TrustsTheCacheOnlyUnderALeaseAndWithinTheGrace) {
  Follower patient(*keys_, cache_, std::chrono::hours(1));
  ASSERT_SUCCESS(patient.Follow());
  EXPECT_FALSE(patient.trusted());  // A commit may have missed the lease, and the poll the commit.
  Follower strict(*keys_, cache_, std::chrono::nanoseconds(1));
  Prime(strict);
  EXPECT_FALSE(strict.trusted());
}

class KeyringTest : public WithKeyStore {
 protected:
  std::unique_ptr<Keyring> keyring_ = Keyring::Open(TestEngine(), location_, {}).value();
};

TEST_F(KeyringTest, AnswersEveryCallerOfLoad) {
  ASSERT_SUCCESS(Update("a", CreateSigningKey));
  std::vector<std::promise<absl::Status>> answers(200);
  for (size_t i = 0; i < answers.size(); ++i) {
    keyring_->Load(
        i % 2 == 0 ? "a" : "missing", [] { return true; },
        [&answers, i](const auto& key) { answers[i].set_value(key.status()); });
  }
  for (size_t i = 0; i < answers.size(); ++i) {
    EXPECT_EQ(answers[i].get_future().get(), i % 2 == 0 ? absl::OkStatus() : NoSuchKey("missing"));
  }
}

TEST_F(FollowerTest, KeepsAKeyThatIsCachedWhileItsCommitIsPolled) {
  Follower follower(*keys_, cache_, std::chrono::hours(1));
  Prime(follower);
  for (int i = 0; i < 300; ++i) {
    const std::string name = std::to_string(i);
    ASSERT_SUCCESS(Update(name, CreateSigningKey));
    const auto key = std::make_shared<const StoredKey>(keys_->Get(name).value());
    {
      const std::jthread polling([&] { EXPECT_SUCCESS(follower.Follow()); });
      std::this_thread::sleep_for(std::chrono::microseconds(i / 2));
      while (!cache_.Insert(cache_.Generation(name), key)) std::this_thread::yield();
      follower.Cached(*key);
    }
    ASSERT_SUCCESS(follower.Follow());
    ASSERT_NE(cache_.Find(name), nullptr) << name;
  }
}

TEST_F(KeyringTest, ReadsNothingForACallerWhoHasGone) {
  std::promise<absl::Status> answer;
  keyring_->Load(
      "a", [] { return false; }, [&](const auto& key) { answer.set_value(key.status()); });
  EXPECT_TRUE(absl::IsCancelled(answer.get_future().get()));
  EXPECT_EQ(keyring_->loads(), 0U);
}

}  // namespace
}  // namespace ecsm::server
