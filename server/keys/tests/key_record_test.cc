#include "keys/key_record.h"

#include "keys/tests/fixtures.h"

namespace ecsm::server {
namespace {

std::string RecordOfAKey() {
  StoredKey key;
  EXPECT_SUCCESS(CreateSigningKey(key));
  return WriteKeyRecord(key).Reveal();
}

TEST(KeyRecord, KeepsUnknownOddFieldsThroughAChange) {
  const std::string of_key = "\x65\x05label";
  const std::string of_version = std::string("\x67\xff\0\0\x01\0", 6) + std::string(256, 'c');
  StoredKey key = ReadKeyRecord(TestEngine(), RecordOfAKey() + of_key).value();
  key.versions[0].unknown_fields = of_version;
  ASSERT_SUCCESS(Rotate(key));

  const StoredKey again = ReadKeyRecord(TestEngine(), WriteKeyRecord(key).Reveal()).value();
  EXPECT_EQ(again.unknown_fields, of_key);
  EXPECT_EQ(again.versions.at(0).unknown_fields, of_version);
  EXPECT_EQ(again.versions.at(1).unknown_fields, "");
}

TEST(KeyRecord, RefusesAnUnknownEvenFieldAndALaterFormat) {
  EXPECT_TRUE(ReadKeyRecord(TestEngine(), RecordOfAKey()));
  EXPECT_FALSE(ReadKeyRecord(TestEngine(), RecordOfAKey() + "\x64\x01\x01"));
  EXPECT_FALSE(ReadKeyRecord(TestEngine(), "\x03" + RecordOfAKey().substr(1)));

  StoredKey key = ReadKeyRecord(TestEngine(), RecordOfAKey()).value();
  key.versions[0].unknown_fields = "\x64\x01\x01";
  EXPECT_FALSE(ReadKeyRecord(TestEngine(), WriteKeyRecord(key).Reveal()));
}

TEST(KeyRecord, GivesNoKeyFromARecordThatIsCutShort) {
  const std::string record = RecordOfAKey();
  for (size_t size = 0; size < record.size(); ++size) {
    const std::optional<StoredKey> key = ReadKeyRecord(TestEngine(), record.substr(0, size));
    EXPECT_FALSE(key && key->exists()) << size;
  }
}

}  // namespace
}  // namespace ecsm::server
