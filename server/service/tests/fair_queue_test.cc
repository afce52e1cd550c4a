#include "service/fair_queue.h"

#include <gtest/gtest.h>

#include "absl/synchronization/notification.h"

namespace ecsm::server {
namespace {

TEST(FairQueue, FullLinesNeitherShutOutNorHoldUpAnother) {
  constexpr size_t kLongLines = 6;
  absl::Notification held;
  absl::Notification go;
  size_t ran = 0;
  size_t ran_before_newcomer = 0;
  size_t accepted = 0;
  {
    FairQueue queue(1);
    ASSERT_TRUE(queue.Post("", [&] {
      held.Notify();
      go.WaitForNotification();
    }));
    held.WaitForNotification();
    for (size_t line = 0; line < kLongLines; ++line) {
      while (queue.Post(std::to_string(line), [&] { ++ran; })) ++accepted;
    }
    EXPECT_TRUE(queue.Post("newcomer", [&] { ran_before_newcomer = ran; }));
    go.Notify();
  }
  EXPECT_EQ(accepted, FairQueue::kCrowded + 2 * FairQueue::kAlwaysInLine);
  EXPECT_EQ(ran, accepted);
  EXPECT_EQ(ran_before_newcomer, kLongLines);
}

}  // namespace
}  // namespace ecsm::server
