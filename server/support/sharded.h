// State that every operation writes, kept once for each CPU so that its cache lines stay there.
#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <thread>
#include <vector>

namespace ecsm::server {

inline constexpr size_t kCacheLine = 64;

// A power of two. On a larger host a few CPUs share each shard.
inline size_t ShardCount() {
  static const size_t count = std::min(std::bit_ceil(std::thread::hardware_concurrency()), 64U);
  return count;
}

// A thread may move to another CPU at any moment, so a shard must still be thread-safe.
inline size_t ShardOfThisCpu() { return static_cast<size_t>(sched_getcpu()) & (ShardCount() - 1); }

// A count that is added to often and read seldom.
class ShardedCounter {
 public:
  void Add(uint64_t count = 1) {
    shards_[ShardOfThisCpu()].count.fetch_add(count, std::memory_order_relaxed);
  }

  uint64_t value() const {
    uint64_t sum = 0;
    for (const Shard& shard : shards_) sum += shard.count.load(std::memory_order_relaxed);
    return sum;
  }

 private:
  struct alignas(kCacheLine) Shard {
    std::atomic<uint64_t> count{0};
  };

  std::vector<Shard> shards_{ShardCount()};
};

}  // namespace ecsm::server
