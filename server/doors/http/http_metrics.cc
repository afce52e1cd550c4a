#include "doors/http/http_metrics.h"

namespace ecsm::server {
namespace {

constexpr std::array kHttpRefusalNames = {"malformed", "header", "body", "host",
                                          "deadline",  "memory", "tls"};

template <typename Number>
void AddSample(prometheus::MetricFamily& family, const HttpCounts& counts, Number value,
               const char* reason = nullptr) {
  prometheus::ClientMetric& sample = family.metric.emplace_back();
  sample.label.push_back({"listener", counts.listener});
  if (reason != nullptr) sample.label.push_back({"reason", reason});
  sample.counter.value = sample.gauge.value = static_cast<double>(value);
}

}  // namespace

void HttpMetrics::Add(const HttpCounts& counts) {
  const Lock lock(mu_);
  listeners_.push_back(&counts);
}

void HttpMetrics::Remove(const HttpCounts& counts) {
  const Lock lock(mu_);
  std::erase(listeners_, &counts);
}

std::vector<prometheus::MetricFamily> HttpMetrics::Collect() const {
  using enum prometheus::MetricType;
  prometheus::MetricFamily open = {"ecsm_http_connections", "Open HTTP connections", Gauge, {}};
  prometheus::MetricFamily bytes = {
      "ecsm_http_transfer_bytes", "Memory for large HTTP bodies on their way in or out", Gauge, {}};
  prometheus::MetricFamily refusals = {
      "ecsm_http_refusals_total", "HTTP requests refused and connections cut off", Counter, {}};
  const Lock lock(mu_);
  for (const HttpCounts* counts : listeners_) {
    AddSample(open, *counts, counts->acceptor->open_connections());
    AddSample(bytes, *counts, counts->transfer_bytes.load());
    AddSample(refusals, *counts, counts->acceptor->turned_away(), "connections");
    for (size_t i = 0; i < counts->refusals.size(); ++i) {
      AddSample(refusals, *counts, counts->refusals[i].load(), kHttpRefusalNames.at(i));
    }
  }
  return {open, bytes, refusals};
}

}  // namespace ecsm::server
