// The metrics of all HTTP listeners. Every label value is ours, never a caller's.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "prometheus/collectable.h"
#include "prometheus/metric_family.h"
#include "support/acceptor.h"
#include "support/lock.h"

namespace ecsm::server {

// Why the server itself refused a request or closed a connection.
enum class HttpRefusal : uint8_t { kMalformed, kHeader, kBody, kHost, kDeadline, kMemory, kTls };

// One listener's.
struct HttpCounts {
  void Count(HttpRefusal reason) { ++refusals[static_cast<size_t>(reason)]; }

  std::string listener;
  const Acceptor* acceptor = nullptr;
  std::array<std::atomic<uint64_t>, static_cast<size_t>(HttpRefusal::kTls) + 1> refusals{};
  std::atomic<int64_t> transfer_bytes = 0;
};

class HttpMetrics final : public prometheus::Collectable {
 public:
  void Add(const HttpCounts& counts);
  void Remove(const HttpCounts& counts);
  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  mutable absl::Mutex mu_;
  std::vector<const HttpCounts*> listeners_ ABSL_GUARDED_BY(mu_);
};

}  // namespace ecsm::server
