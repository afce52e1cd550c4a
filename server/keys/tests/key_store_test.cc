#include "keys/key_store.h"

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "keys/key_record.h"
#include "keys/maintenance.h"
#include "keys/tests/fixtures.h"

namespace ecsm::server {
namespace {

using KeyStoreTest = WithKeyStore;

TEST_F(KeyStoreTest, KeepsKeysOfEveryCurveAndNoScalarInTheClear) {
  for (const CurveInfo& curve : AllCurves()) {
    const auto made = keys_->Update(curve.name, [&](StoredKey& key) {
      return key.Create(Purpose::kEcdh, NewPair(curve.id), 7);
    });
    ASSERT_SUCCESS(made);
    EXPECT_EQ(WriteKeyRecord(Reopen().value()->Get(curve.name).value()), WriteKeyRecord(*made));
    for (const auto& file : std::filesystem::directory_iterator(location_.data_dir)) {
      EXPECT_EQ(file.status().permissions(), static_cast<std::filesystem::perms>(0600)) << file;
      EXPECT_EQ(ReadFile(file).find(AsText(made->versions[0].pair.private_key.Reveal())),
                std::string::npos);
    }
  }
}

TEST_F(KeyStoreTest, NoticesAnyChangeToARow) {
  ASSERT_SUCCESS(keys_->Update("a", CreateSigningKey));
  KeyRow row = keys_->sealer()
                   .Seal(keys_->Get("a").value(), keys_->sealer().NewestMasterKeyId().value())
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
  for (const char* name : {"a", "b"}) ASSERT_SUCCESS(keys_->Update(name, CreateSigningKey));
  Sql("UPDATE ecsm_keys SET sealed = $1 WHERE name = 'a'", {Blob{"rubbish"}});
  EXPECT_ERROR(keys_->Update("a", CreateSigningKey), kDataLoss, "key \"a\" is damaged");
  const KeyPage page = keys_->List({NameRange::WithPrefix("")}, "", 10).value();
  EXPECT_EQ(page.keys.size(), 1U);
  EXPECT_THAT(page.unreadable, testing::ElementsAre("a"));
  EXPECT_EQ(CheckStore(*keys_).value().unreadable.size(), 1U);
}

TEST_F(KeyStoreTest, RefusesAWrongOrLostMasterKeyOnceItHoldsAKey) {
  EXPECT_TRUE(keys_->made_master_key());
  std::filesystem::remove(location_.MasterKeyFile());
  keys_ = Reopen().value();
  EXPECT_TRUE(keys_->made_master_key());
  ASSERT_SUCCESS(keys_->Update("a", CreateSigningKey));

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
    ASSERT_SUCCESS(keys_->Update(name, CreateSigningKey));
  }
  const std::vector<NameRange> ranges = {NameRange::Only("c"), NameRange::WithPrefix("a/"),
                                         NameRange::Only("a"), NameRange::WithPrefix("a")};
  for (size_t limit = 1; limit <= 5; ++limit) {
    std::vector<std::string> names;
    KeyPage page;
    do {
      page = keys_->List(ranges, page.continue_after, limit).value();
      EXPECT_FALSE(page.keys.empty());
      for (const StoredKey& key : page.keys) names.push_back(key.name);
    } while (!page.continue_after.empty());
    EXPECT_THAT(names, testing::ElementsAre("a", "a/1", "a/2", "c")) << limit;
  }
}

TEST_F(KeyStoreTest, ARunningServerFollowsARotationAndTheOldMasterKeyCanGo) {
  ASSERT_SUCCESS(keys_->Update("before", CreateSigningKey));
  const std::string old_line = ReadFile(location_.MasterKeyFile());
  ASSERT_SUCCESS(AddMasterKey(location_.MasterKeyFile()));
  EXPECT_EQ(RotateMasterKey(*Reopen().value()).value().keys, 1U);
  ASSERT_SUCCESS(keys_->Update("after", CreateSigningKey));

  WriteFile(location_.MasterKeyFile(), ReadFile(location_.MasterKeyFile()).substr(old_line.size()));
  EXPECT_EQ(CheckStore(*Reopen().value()).value().keys, 2U);
  WriteFile(location_.MasterKeyFile(), old_line);
  EXPECT_ERROR(Reopen(), kFailedPrecondition, "wrong master key");
}

TEST_F(KeyStoreTest, ABackupRestoresOnlyIntoAnEmptyStoreWithItsMasterKey) {
  for (const char* name : {"a", "gone"}) ASSERT_SUCCESS(keys_->Update(name, CreateSigningKey));
  ASSERT_SUCCESS(keys_->Update("gone", Disable));
  ASSERT_SUCCESS(keys_->Update("gone", [](StoredKey& key) { return key.Delete(0); }));
  EXPECT_EQ(Backup(keys_->store(), folder_ / "backup").value(), 1U);
  EXPECT_ERROR(Backup(keys_->store(), folder_ / "backup"), kAlreadyExists, "backup");

  const auto restore = [&](const StoreLocation& to) {
    return Restore(TestEngine(), folder_ / "backup", to);
  };
  EXPECT_ERROR(restore(location_), kFailedPrecondition, "not empty");
  ASSERT_SUCCESS(CreateMasterKeyFile(folder_ / "wrong"));
  EXPECT_ERROR(restore({folder_ / "new", "", folder_ / "wrong"}), kFailedPrecondition, "wrong");
  location_ = {folder_ / "new", "", location_.MasterKeyFile()};
  ASSERT_SUCCESS(restore(location_));
  EXPECT_EQ(WriteKeyRecord(Reopen().value()->Get("a").value()),
            WriteKeyRecord(keys_->Get("a").value()));
  EXPECT_EQ(Reopen().value()->Update("gone", CreateSigningKey).value().primary, 2U);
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
