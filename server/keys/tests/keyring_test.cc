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

class KeyringTest : public WithKeyStore {
 protected:
  void Prime(Keyring& keyring) {
    ASSERT_SUCCESS(keyring.Refresh());
    for (const char* name : {"a", "b"}) {
      ASSERT_SUCCESS(keys_->Update(name, CreateSigningKey));
      ASSERT_SUCCESS(keyring.Refresh());
      ASSERT_SUCCESS(keyring.Get(name));
    }
  }
};

TEST_F(KeyringTest, ForgetsItsOwnChangesAtOnceAndOthersAtTheNextRefresh) {
  Keyring keyring(*keys_, {});
  Prime(keyring);
  ASSERT_SUCCESS(keys_->Update("a", Rotate));
  EXPECT_NE(keyring.FindCached("a", 1), nullptr);
  EXPECT_EQ(keyring.FindCached("a", 2), nullptr);
  ASSERT_SUCCESS(keyring.Refresh());
  EXPECT_EQ(keyring.FindCached("a", 0), nullptr);
  EXPECT_NE(keyring.FindCached("b", 0), nullptr);
  ASSERT_SUCCESS(keyring.Update("b", Disable));
  EXPECT_EQ(keyring.FindCached("b", 0), nullptr);
}

TEST_F(KeyringTest, ForgetsEverythingWhenTheStoreGoesBackInTime) {
  Keyring keyring(*keys_, {});
  Prime(keyring);
  Sql("UPDATE ecsm_store SET revision = 1");
  ASSERT_SUCCESS(keyring.Refresh());
  EXPECT_EQ(keyring.cached_versions(), 0U);
}

TEST_F(KeyringTest, TrustsNoCachedKeyBeyondTheGracePeriod) {
  Keyring keyring(*keys_, {.grace = std::chrono::nanoseconds(1)});
  Prime(keyring);
  EXPECT_EQ(keyring.cached_versions(), 2U);
  EXPECT_EQ(keyring.FindCached("a", 0), nullptr);
}

TEST_F(KeyringTest, AnswersEveryCallerOfLoad) {
  Keyring keyring(*keys_, {});
  Prime(keyring);
  std::vector<std::promise<absl::Status>> answers(200);
  for (size_t i = 0; i < answers.size(); ++i) {
    keyring.Load(
        i % 2 == 0 ? "a" : "missing", [] { return true; },
        [&answers, i](const auto& key) { answers[i].set_value(key.status()); });
  }
  for (size_t i = 0; i < answers.size(); ++i) {
    EXPECT_EQ(answers[i].get_future().get(), i % 2 == 0 ? absl::OkStatus() : NoSuchKey("missing"));
  }
}

TEST_F(KeyringTest, ReadsNothingForACallerWhoHasGone) {
  std::promise<absl::Status> answer;
  Keyring keyring(*keys_, {});
  keyring.Load("a", [] { return false; }, [&](const auto& key) { answer.set_value(key.status()); });
  EXPECT_TRUE(absl::IsCancelled(answer.get_future().get()));
  EXPECT_EQ(keyring.loads(), 0U);
}

}  // namespace
}  // namespace ecsm::server
