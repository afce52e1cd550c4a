#include "service/tests/fixture.h"

namespace ecsm::server {
namespace {

TEST_F(ServiceTest, UsesReachTheStoreWhileItRunsAndMakeNoCommit) {
  Create("a", Curve::kP256);
  Store& store = keyring_->keys().store();
  const Commit before = store.Header().value().commit;
  KeyUses uses(*keyring_, audit_, {.write_every = absl::Milliseconds(10)});
  uses.Used(CallBy("admin").caller, Operation::kSign, {"a", 1});

  LastUses of_another_server(store);
  const SharedKey key = keyring_->Get("a").value();
  const auto users = [&] { return of_another_server.Of(*key).value().versions.at(0).users; };
  for (int i = 0; i < 6000 && users().empty(); ++i) absl::SleepFor(absl::Milliseconds(10));
  EXPECT_EQ(users().at(0).identity, "admin");
  EXPECT_EQ(store.Header().value().commit, before);
}

TEST_F(ServiceTest, ManyUsesAreAllWrittenAndNoTimeGoesBack) {
  Create("a", Curve::kP256);
  LastUses uses(keyring_->keys().store());
  for (int i = 1; i <= 2500; ++i) uses.Note({"a", 1, absl::StrCat("caller", i), i});
  ASSERT_SUCCESS(uses.Write());
  uses.Note({"a", 1, "caller2500", 7});
  uses.Note({"a", 1, "caller999", 9000});
  for (int i = 0; i < 2; ++i) {  // Before they are written, and after.
    const auto users = uses.Of(*keyring_->Get("a").value()).value().versions.at(0).users;
    ASSERT_EQ(users.size(), LastUses::kUsersShown);
    EXPECT_EQ(users[0].identity, "caller999");
    EXPECT_EQ(users[1].time, 2500);
    ASSERT_SUCCESS(uses.Write());
  }
}

}  // namespace
}  // namespace ecsm::server
