#include "keys/wrapped_import.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "keys/tests/fixtures.h"

namespace ecsm::server {
namespace {

using WrappingTest = WithKeyStore;

TEST_F(WrappingTest, ATokenLastsADayAndCannotBeMadeToLastLonger) {
  const Sealer& sealer = keys_->sealer();
  const absl::Time made = absl::FromUnixSeconds(1'800'000'000);
  const WrappingKey key =
      MakeWrappingKey(sealer.Find(sealer.MasterKeyIds()->back()).value(), "a", made).value();
  const auto refusal = [&](std::string_view token, absl::Duration later) {
    const std::string junk(400, '\0');
    return std::string(Unwrap(sealer, "a", {token, junk}, made + later).status().message());
  };
  EXPECT_THAT(refusal(key.token, absl::Hours(23)), testing::HasSubstr("cannot be decrypted"));
  EXPECT_THAT(refusal(key.token, absl::Hours(24)), testing::HasSubstr("has expired"));
  const std::string longer =
      absl::StrReplaceAll(key.token, {{absl::StrCat(key.expires), "1900000000"}});
  EXPECT_THAT(refusal(longer, absl::Hours(24)), testing::HasSubstr("is not one that this store"));
}

}  // namespace
}  // namespace ecsm::server
