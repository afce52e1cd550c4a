// Planted faults, to show that a sanitizer is at work. Each test is for one sanitizer's build.
#include <gtest/gtest.h>

#include <climits>
#include <vector>

#include "ecsm/engine.h"
#include "ecsm/helper_pool.h"

namespace ecsm::test {
namespace {

void Race() {
  const HelperPool pool(1, {});
  Team team(pool.helpers(), {.wait_for_helpers = true});
  int shared = 0;
  std::atomic<bool> ready = false;
  team.Run([&](int share) {
    while (share == 1 && !ready.load(std::memory_order_relaxed)) RelaxCpu();
    shared += 1;
    ready.store(true, std::memory_order_relaxed);
  });
}

TEST(ThreadSanitizer, CatchesAHandOverWithoutOrdering) {
  EXPECT_DEATH((Race(), std::abort()), "data race");
}

TEST(AddressSanitizer, CatchesTheCoreReadingPastABuffer) {
  const std::vector<uint8_t> too_short(64, 4);
  EXPECT_DEATH(std::ignore = Engine().ParsePublicKey(Curve::kP256, {too_short.data(), 65}),
               "heap-buffer-overflow");
}

TEST(AddressSanitizer, ComesWithChecksForUndefinedBehaviour) {
  volatile int most = INT_MAX;
  EXPECT_DEATH(most = most + 1, "signed integer overflow");
}

}  // namespace
}  // namespace ecsm::test
