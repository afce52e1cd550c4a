// Reads a histogram out in Prometheus's cumulative form.
#include "metrics/histogram.h"

#include <limits>

namespace ecsm::server {

prometheus::ClientMetric::Histogram Histogram::Read() const {
  prometheus::ClientMetric::Histogram read;
  for (size_t i = 0; i < counts_.size(); ++i) {
    read.sample_count += counts_[i].load(std::memory_order_relaxed);
    const double bound = i < kBoundsMicros.size() ? static_cast<double>(kBoundsMicros[i]) / 1e6
                                                  : std::numeric_limits<double>::infinity();
    read.bucket.push_back({read.sample_count, bound});
  }
  read.sample_sum = static_cast<double>(sum_tenths_.load(std::memory_order_relaxed)) / 1e7;
  return read;
}

}  // namespace ecsm::server
