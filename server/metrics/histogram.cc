// Reads a histogram out in Prometheus's cumulative form.
#include "metrics/histogram.h"

#include <limits>

namespace ecsm::server {

prometheus::ClientMetric::Histogram Histogram::Read() const {
  prometheus::ClientMetric::Histogram read;
  std::array<uint64_t, kBoundsMicros.size() + 1> counts{};
  uint64_t sum_tenths = 0;
  shards_.ForEach([&](size_t /*index*/, const Shard& shard) {
    for (size_t i = 0; i < counts.size(); ++i) counts[i] += shard.counts[i];
    sum_tenths += shard.sum_tenths;
  });
  for (size_t i = 0; i < counts.size(); ++i) {
    read.sample_count += counts[i];
    const double bound = i < kBoundsMicros.size() ? static_cast<double>(kBoundsMicros[i]) / 1e6
                                                  : std::numeric_limits<double>::infinity();
    read.bucket.push_back({read.sample_count, bound});
  }
  read.sample_sum = static_cast<double>(sum_tenths) / 1e7;
  return read;
}

}  // namespace ecsm::server
