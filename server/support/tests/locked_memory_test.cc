#include "support/locked_memory.h"

#include <gtest/gtest.h>

#include <array>
#include <vector>

namespace ecsm::server {
namespace {

// That the pages are locked is tested on a running server, in test_secret_memory.py.
TEST(LockedMemory, KeepsBlocksApartAndWipesThemBeforeReuse) {
  using Block = std::array<uint32_t, 30>;
  const auto in_use = [] { return LockedMemoryInUse().locked + LockedMemoryInUse().unlocked; };
  std::vector<Locked<Block>> blocks;
  for (uint32_t i = 1; i <= 100'000; ++i) blocks.emplace_back(MakeLocked<Block>())->fill(i);
  EXPECT_EQ(in_use(), 100'000U * 128);
  for (uint32_t i = 1; const Locked<Block>& block : blocks) {
    ASSERT_EQ(block->front(), i);
    ASSERT_EQ(block->back(), i++);
  }
  blocks.clear();
  EXPECT_EQ(in_use(), 0U);

  void* reused = AllocateLocked(sizeof(Block));
  EXPECT_EQ(*static_cast<Block*>(reused), Block{});
  FreeLocked(reused);
}

}  // namespace
}  // namespace ecsm::server
