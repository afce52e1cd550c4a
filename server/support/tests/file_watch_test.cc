// When a file that is followed has to be read.
#include "support/file_watch.h"

#include "support/testing.h"

namespace ecsm::server {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

class WatchedFile : public testing::Test {
 protected:
  WatchedFile() {
    WriteFile(folder_ / "first", "a");
    WriteFile(folder_ / "second", "b");
    fs::create_symlink("first", folder_ / "link");
  }

  int ReadsInNext(int seconds) {
    int reads = 0;
    for (int i = 0; i < seconds; ++i) reads += watch_.MayHaveChanged(now_ += 1s) ? 1 : 0;
    return reads;
  }

  const TempFolder folder_;
  FileWatch watch_{folder_ / "link"};
  FileWatch::Clock::time_point now_ = FileWatch::Clock::now();
};

TEST_F(WatchedFile, IsReadUntilItHasSettledAndThenSeldom) {
  EXPECT_EQ(ReadsInNext(4), 4);
  EXPECT_EQ(ReadsInNext(29), 0);
  EXPECT_EQ(ReadsInNext(61), 3);
}

TEST_F(WatchedFile, IsReadAtOnceAfterAWriteASwappedLinkOrItsLoss) {
  ReadsInNext(5);
  WriteFile(folder_ / "first", "longer");
  EXPECT_EQ(ReadsInNext(1), 1);
  ReadsInNext(5);
  fs::remove(folder_ / "link");
  fs::create_symlink("second", folder_ / "link");
  EXPECT_EQ(ReadsInNext(1), 1);
  ReadsInNext(5);
  fs::remove(folder_ / "second");
  EXPECT_EQ(ReadsInNext(10), 10);
}

}  // namespace
}  // namespace ecsm::server
