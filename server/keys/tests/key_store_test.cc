#include "keys/key_store.h"

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "keys/backup.h"
#include "keys/key_record.h"
#include "keys/maintenance.h"
#include "keys/tests/fixtures.h"

namespace ecsm::server {
namespace {

using KeyStoreTest = WithKeyStore;

TEST_F(KeyStoreTest, KeepsKeysOfEveryCurveAndNoScalarInTheClear) {
  for (const CurveInfo& curve : AllCurves()) {
    const auto made = Update(curve.name, [&](StoredKey& key) {
      return key.Create(Purpose::kEcdh, NewPair(curve.id), 7);
    });
    ASSERT_SUCCESS(made);
    EXPECT_EQ(WriteKeyRecord(Reopen().value()->Get(curve.name).value()),
              WriteKeyRecord(*made->key));
    for (const auto& file : std::filesystem::directory_iterator(location_.data_dir)) {
      EXPECT_EQ(file.status().permissions(), static_cast<std::filesystem::perms>(0600)) << file;
      EXPECT_EQ(ReadFile(file).find(AsText(made->key->versions[0].pair.private_key->Reveal())),
                std::string::npos);
    }
  }
}

TEST_F(KeyStoreTest, NoticesAnyChangeToARow) {
  ASSERT_SUCCESS(Update("a", CreateSigningKey));
  KeyRow row = keys_->sealer()
                   .Seal(keys_->Get("a").value(), keys_->sealer().MasterKeyIds().value().back())
                   .value();
  const auto open_changed = [&](auto change) {
    KeyRow changed = row;
    change(changed);
    return keys_->sealer().Open(changed).status();
  };
  EXPECT_SUCCESS(open_changed([](KeyRow&) {}));
  EXPECT_ERROR(open_changed([](KeyRow& r) { r.name = "b"; }), kDataLoss, "damaged");
  EXPECT_ERROR(open_changed([](KeyRow& r) { r.deleted = true; }), kDataLoss, "damaged");
  for (size_t i = 0; i < row.sealed.size(); ++i) {
    EXPECT_ERROR(open_changed([i](KeyRow& r) { r.sealed[i] ^= 1; }), kDataLoss, "damaged");
    EXPECT_ERROR(open_changed([i](KeyRow& r) { r.sealed.resize(i); }), kDataLoss, "damaged");
  }
}

TEST_F(KeyStoreTest, ADamagedRowIsNeverOverwrittenAndSparesTheOthers) {
  for (const char* name : {"a", "b"}) ASSERT_SUCCESS(Update(name, CreateSigningKey));
  Sql("UPDATE ecsm_keys SET sealed = $1 WHERE name = 'a'", {Blob{"rubbish"}});
  EXPECT_ERROR(Update("a", CreateSigningKey), kDataLoss, "key \"a\" is damaged");
  const KeyPage page = keys_->List({.ranges = {NameRange::WithPrefix("")}, .limit = 10}).value();
  EXPECT_EQ(page.keys.size(), 1U);
  EXPECT_THAT(page.unreadable, testing::ElementsAre("a"));
  EXPECT_EQ(CheckStore(keys_->store(), keys_->sealer()).value().faults.size(), 1U);
}

TEST_F(KeyStoreTest, RefusesAWrongOrLostMasterKeyOnceItHoldsAKey) {
  EXPECT_TRUE(keys_->made_master_key());
  std::filesystem::remove(location_.MasterKeyFile());
  keys_ = Reopen().value();
  EXPECT_TRUE(keys_->made_master_key());
  ASSERT_SUCCESS(Update("a", CreateSigningKey));

  std::filesystem::rename(location_.MasterKeyFile(), folder_ / "right");
  EXPECT_ERROR(Reopen(), kFailedPrecondition, "needs its --master_key_file");
  EXPECT_FALSE(std::filesystem::exists(location_.MasterKeyFile()));
  location_.master_key_file = folder_ / "wrong";
  ASSERT_SUCCESS(CreateMasterKeyFile(location_.master_key_file));
  EXPECT_ERROR(Reopen(), kFailedPrecondition, "wrong master key");
  location_.master_key_file = folder_ / "right";
  EXPECT_SUCCESS(Reopen().value()->Get("a"));
}

TEST_F(KeyStoreTest, PagesThroughOverlappingRangesWithoutRepeats) {
  for (const char* name : {"a", "a/1", "a/2", "b", "c", "c2"}) {
    ASSERT_SUCCESS(Update(name, CreateSigningKey));
  }
  const std::vector<NameRange> ranges = {NameRange::Only("c"), NameRange::WithPrefix("a/"),
                                         NameRange::Only("a"), NameRange::WithPrefix("a")};
  for (size_t limit = 1; limit <= 5; ++limit) {
    std::vector<std::string> names;
    KeyPage page;
    do {
      page = keys_->List({.ranges = ranges, .after = page.continue_after, .limit = limit}).value();
      EXPECT_FALSE(page.keys.empty());
      for (const StoredKey& key : page.keys) names.push_back(key.name);
    } while (!page.continue_after.empty());
    EXPECT_THAT(names, testing::ElementsAre("a", "a/1", "a/2", "c")) << limit;
  }
}

TEST_F(KeyStoreTest, ARunningServerFollowsARotationAndTheOldMasterKeyCanGo) {
  ASSERT_SUCCESS(Update("before", CreateSigningKey));
  const std::string old_line = ReadFile(location_.MasterKeyFile());
  ASSERT_SUCCESS(AddMasterKey(location_.MasterKeyFile()));
  EXPECT_EQ(RotateMasterKey(*Reopen().value()).value().keys, 1U);
  ASSERT_SUCCESS(Update("after", CreateSigningKey));

  WriteFile(location_.MasterKeyFile(), ReadFile(location_.MasterKeyFile()).substr(old_line.size()));
  keys_ = Reopen().value();
  const Survey survey = CheckStore(keys_->store(), keys_->sealer()).value();
  EXPECT_EQ(survey.keys, 2U);
  EXPECT_THAT(survey.faults, testing::IsEmpty());
  WriteFile(location_.MasterKeyFile(), old_line);
  EXPECT_ERROR(Reopen(), kFailedPrecondition, "wrong master key");
}

TEST_F(KeyStoreTest, TheTallyNoticesARowRemovedTogetherWithItsListedSeal) {
  for (const char* name : {"a", "b"}) ASSERT_SUCCESS(Update(name, CreateSigningKey));
  for (const char* table : {"ecsm_keys", "ecsm_seals"}) {
    Sql(std::string("DELETE FROM ") + table + " WHERE name = 'a'");
  }
  ASSERT_SUCCESS(Update("b", Rotate));  // Later writes do not hide it.
  const Survey survey = CheckStore(keys_->store(), keys_->sealer()).value();
  ASSERT_EQ(survey.faults.size(), 1U);
  EXPECT_ERROR(survey.faults[0], kDataLoss, "was altered");
}

TEST_F(KeyStoreTest, AFaultInTheIndexNeitherPurgesNorPublishesAKey) {
  ASSERT_SUCCESS(Update("a", CreateSigningKey));
  Sql("INSERT INTO ecsm_index VALUES ('a', 'deleted', 0), ('a', 'published', 0)");
  ASSERT_SUCCESS(FinishWhatIsDue(*keys_, 0));
  EXPECT_SUCCESS(keys_->Get("a"));
  EXPECT_ERROR(keys_->GetPublished("a"), kNotFound, "does not exist");
}

TEST_F(KeyStoreTest, NeverOpensAnUnpublishedRowForAJwks) {
  ASSERT_SUCCESS(Update("a", CreateSigningKey));
  Sql("UPDATE ecsm_keys SET sealed = $1", {Blob{"opening this would be DATA_LOSS"}});
  EXPECT_EQ(keys_->GetPublished("a").status(), NoSuchKey("a"));
}

TEST_F(KeyStoreTest, ABackupRestoresOnlyIntoAnEmptyStoreWithItsMasterKey) {
  ASSERT_SUCCESS(Update("a", CreateSigningKey));
  const auto back_up = [&] { return Backup(keys_->store(), keys_->sealer(), folder_ / "backup"); };
  EXPECT_EQ(back_up().value().survey.keys, 1U);
  EXPECT_ERROR(back_up(), kAlreadyExists, "backup");

  const auto restore = [&](const StoreLocation& to) {
    return Restore(TestEngine(), folder_ / "backup", to, /*is_final=*/true);
  };
  EXPECT_ERROR(restore(location_), kFailedPrecondition, "not empty");
  ASSERT_SUCCESS(CreateMasterKeyFile(folder_ / "wrong"));
  EXPECT_ERROR(restore({folder_ / "new", "", folder_ / "wrong"}), kFailedPrecondition, "wrong");
  location_ = {folder_ / "new", "", location_.MasterKeyFile()};
  ASSERT_SUCCESS(restore(location_));
  EXPECT_EQ(WriteKeyRecord(Reopen().value()->Get("a").value()),
            WriteKeyRecord(keys_->Get("a").value()));
  EXPECT_EQ(Reopen().value()->Apply(ChangeOf("a", Rotate)).value().version, 2U);
}

TEST(MasterKeyFile, IsDecodedAgainOnlyAfterAChange) {
  const TempFolder folder;
  ASSERT_SUCCESS(CreateMasterKeyFile(folder / "key"));
  const MasterKey first = ReadMasterKeyFile(folder / "key")->front();
  EXPECT_EQ(&ReadMasterKeyFile(folder / "key")->front().id(), &first.id());
  ASSERT_SUCCESS(AddMasterKey(folder / "key"));
  EXPECT_EQ(ReadMasterKeyFile(folder / "key")->size(), 2U);
}

TEST(MasterKeyFile, IsReadAsPeopleSaveIt) {
  const TempFolder folder;
  const auto read = [&](const std::string& text) {
    WriteFile(folder / "key", text);
    return ReadMasterKeyFile(folder / "key");
  };
  const std::string bytes = "\xfa\xce thirty more bytes of the key.";
  const std::string hex = absl::BytesToHexString(bytes);
  const std::string id = read(hex).value().at(0).id();
  for (const std::string& text :
       {hex + "\r\n", "\xEF\xBB\xBF" + hex, absl::AsciiStrToUpper(hex), "# May\r" + hex + "\r",
        "\n  " + hex + " # new\n\n", absl::Base64Escape(bytes) + "\n"}) {
    EXPECT_EQ(read(text).value().at(0).id(), id) << text;
  }
  EXPECT_ERROR(read("\n"), kInvalidArgument, "holds no key");
  EXPECT_ERROR(read("\n" + hex.substr(2)), kInvalidArgument, "line 2");
  EXPECT_ERROR(read(hex.substr(0, 43)), kInvalidArgument, "line 1");
  EXPECT_ERROR(read(std::string("\xff\xfe"
                                "a\0",
                                4)),
               kInvalidArgument, "UTF-16");
}

}  // namespace
}  // namespace ecsm::server
