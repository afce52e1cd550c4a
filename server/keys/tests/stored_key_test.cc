#include "keys/stored_key.h"

#include "key_formats/key_name.h"
#include "keys/tests/fixtures.h"

namespace ecsm::server {
namespace {

std::vector<uint32_t> Selected(const StoredKey& key, uint32_t version, bool any) {
  const auto selected = key.Select(Purpose::kSign, version, any);
  std::vector<uint32_t> numbers;
  for (const KeyVersion* found : selected.value()) numbers.push_back(found->number);
  return numbers;
}

StoredKey WithVersions(size_t count) {
  StoredKey key;
  EXPECT_SUCCESS(CreateSigningKey(key));
  while (key.versions.size() < count) EXPECT_SUCCESS(Rotate(key));
  key.Confirm(kThisRevision);
  return key;
}

TEST(StoredKey, ANewVersionVerifiesAtOnceAndSignsOncePromoted) {
  StoredKey key = WithVersions(3);
  EXPECT_THAT(Selected(key, 0, false), testing::ElementsAre(1));
  EXPECT_THAT(Selected(key, 0, true), testing::ElementsAre(1, 3, 2));
  ASSERT_SUCCESS(key.Promote(0));
  ASSERT_SUCCESS(key.Disable(2));
  EXPECT_THAT(Selected(key, 0, true), testing::ElementsAre(3, 1));
  EXPECT_THAT(Selected(key, 1, true), testing::ElementsAre(1));
  EXPECT_ERROR(key.Select(Purpose::kSign, 2, true), kFailedPrecondition, "version 2 disabled");
  EXPECT_ERROR(key.Select(Purpose::kSign, 4, true), kNotFound, "no version 4");
  EXPECT_ERROR(key.Select(Purpose::kEcdh, 0, false), kFailedPrecondition, "not for ECDH");
}

TEST(StoredKey, APendingVersionOnlyVerifiesAndItsPromotionWaits) {
  StoredKey key = WithVersions(1);
  for (const int64_t revision : {10, 20}) {
    ASSERT_SUCCESS(Rotate(key));
    key.versions.back().pending_since = revision;
    ASSERT_SUCCESS(key.Promote(0));
  }
  EXPECT_FALSE(key.Confirm(9));
  EXPECT_THAT(Selected(key, 0, true), testing::ElementsAre(1, 3, 2));
  EXPECT_ERROR(key.Select(Purpose::kSign, 2, false), kFailedPrecondition, "has confirmed");
  EXPECT_TRUE(key.Confirm(10));
  EXPECT_EQ(key.primary, 2U);

  ASSERT_SUCCESS(key.Promote(1));  // The later word holds.
  EXPECT_TRUE(key.Confirm(20));
  EXPECT_EQ(key.primary, 1U);
  ASSERT_SUCCESS(key.Disable(3));
  ASSERT_SUCCESS(key.Enable(3));
  EXPECT_TRUE(key.has_pending());
}

TEST(StoredKey, ThePrimaryIsAlwaysAnEnabledVersion) {
  StoredKey key = WithVersions(2);
  EXPECT_ERROR(key.Disable(1), kFailedPrecondition, "promote another");
  EXPECT_ERROR(key.Delete(1), kFailedPrecondition, "disable it first");
  ASSERT_SUCCESS(key.Disable(2));
  EXPECT_ERROR(key.Promote(2), kFailedPrecondition, "disabled");
}

TEST(StoredKey, VersionNumbersNeverRecur) {
  StoredKey key = WithVersions(2);
  ASSERT_SUCCESS(key.Disable(2));
  ASSERT_SUCCESS(key.Delete(2));
  ASSERT_SUCCESS(Rotate(key));
  EXPECT_EQ(key.versions.back().number, 3U);
  ASSERT_SUCCESS(key.SetPublished(true));
  EXPECT_ERROR(key.Delete(0), kFailedPrecondition, "disable it first");
  ASSERT_SUCCESS(key.Disable(0));
  ASSERT_SUCCESS(key.Delete(0));
  ASSERT_SUCCESS(CreateSigningKey(key));
  EXPECT_EQ(key.primary, 4U);
  EXPECT_FALSE(key.published);
}

TEST(StoredKey, HasAtMost16EnabledVersionsAnd128InAll) {
  StoredKey key = WithVersions(16);
  EXPECT_ERROR(Rotate(key), kFailedPrecondition, "16 enabled");
  for (uint32_t spare = 16; spare < 128; ++spare) {
    ASSERT_SUCCESS(key.Disable(spare));
    ASSERT_SUCCESS(Rotate(key));
  }
  EXPECT_ERROR(key.Enable(16), kFailedPrecondition, "16 enabled");
  EXPECT_SUCCESS(key.Enable(15));
  ASSERT_SUCCESS(key.Disable(128));
  EXPECT_ERROR(Rotate(key), kFailedPrecondition, "128 versions");
}

TEST(KeyName, HoldsNothingThatAPathOrALogWouldReadSpecially) {
  for (const char* name : {"a", "A.b_c-9", "team/eu/7"}) EXPECT_TRUE(IsKeyName(name)) << name;
  for (const char* name : {"", "/a", "a/", "a//b", "a/../b", "-a", "a b", "a\n", "a*", "a%", "é"}) {
    EXPECT_FALSE(IsKeyName(name)) << name;
  }
  EXPECT_FALSE(IsKeyName(std::string("a\0b", 3)));
  EXPECT_TRUE(IsKeyName(std::string(128, 'a')));
  EXPECT_FALSE(IsKeyName(std::string(129, 'a')));
}

}  // namespace
}  // namespace ecsm::server
