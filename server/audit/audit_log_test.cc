#include "audit/audit_log.h"

#include <algorithm>

#include "support/testing.h"

namespace ecsm::server {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

TEST(AuditLog, AnyTextStaysInsideItsFieldOnOneLine) {
  const TempFolder folder;
  AuditLog log(folder / "audit");
  log.Record({"denied", "sign", "a\"}\n{\x1b\xff", "", "k", 2, absl::NotFoundError("why")});
  ASSERT_SUCCESS(log.Flush());
  EXPECT_THAT(ReadFile(folder / "audit"),
              EndsWith(R"(Z","event":"denied","operation":"sign","identity":"a\"}\n{\u001b\ufffd",)"
                       R"("key":"k","version":2,"code":"NOT_FOUND","reason":"why"})"
                       "\n"));
}

TEST(AuditLog, AFloodIsCountedAndLeavesRoomForChanges) {
  const TempFolder folder;
  AuditLog log(folder / "audit", 1000);
  for (int i = 0; i < 100; ++i) log.Record({"denied"});
  log.Record({"change", "delete"});
  ASSERT_SUCCESS(log.Flush());
  const std::string lines = ReadFile(folder / "audit");
  EXPECT_THAT(lines, HasSubstr(R"("operation":"delete")"));
  EXPECT_THAT(lines, HasSubstr(R"("event":"dropped","count":)" + std::to_string(log.dropped())));
  EXPECT_EQ(std::ranges::count(lines, '\n') + log.dropped(), 102U);
}

TEST(AuditLog, KeepsWhatItCouldNotWriteAndFollowsARename) {
  const TempFolder folder;
  AuditLog log(folder / "logs/audit");
  log.Record({"change", "create"});
  EXPECT_ERROR(log.Flush(), kNotFound, "audit log");
  std::filesystem::create_directory(folder / "logs");
  ASSERT_SUCCESS(log.Flush());
  std::filesystem::rename(folder / "logs/audit", folder / "old");
  log.Record({"change", "rotate"});
  ASSERT_SUCCESS(log.Flush());
  EXPECT_THAT(ReadFile(folder / "old"), AllOf(HasSubstr("create"), Not(HasSubstr("rotate"))));
  EXPECT_THAT(ReadFile(folder / "logs/audit"), HasSubstr("rotate"));
}

}  // namespace
}  // namespace ecsm::server
