// A histogram of durations that each CPU keeps for itself, since every operation is counted in
// three.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>

#include "prometheus/client_metric.h"
#include "support/lazy_table.h"
#include "support/sharded.h"

namespace ecsm::server {

class Histogram {
 public:
  void Observe(std::chrono::nanoseconds time, uint64_t times = 1) {
    const int64_t nanos = std::max<int64_t>(time.count(), 0);
    const auto bucket = std::ranges::lower_bound(kBoundsMicros, (nanos + 999) / 1000);
    Shard& shard = shards_.Get(ShardOfThisCpu());
    shard.counts[bucket - kBoundsMicros.begin()].fetch_add(times, std::memory_order_relaxed);
    shard.sum_tenths.fetch_add((nanos + 50) / 100 * times, std::memory_order_relaxed);
  }

  prometheus::ClientMetric::Histogram Read() const;

 private:
  static constexpr std::array<int64_t, 19> kBoundsMicros = {
      10,     25,     50,      100,     250,     500,       1'000,     2'500,     5'000,     10'000,
      25'000, 50'000, 100'000, 250'000, 500'000, 1'000'000, 2'500'000, 5'000'000, 10'000'000};

  struct alignas(kCacheLine) Shard {
    std::array<std::atomic<uint64_t>, kBoundsMicros.size() + 1> counts{};
    std::atomic<uint64_t> sum_tenths{0};  // Of a microsecond, which lasts 58,000 years.
  };

  LazyTable<Shard> shards_{ShardCount()};
};

}  // namespace ecsm::server
