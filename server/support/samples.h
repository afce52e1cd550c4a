// Lays numbers out as Prometheus's metric families.
#pragma once

#include <utility>
#include <vector>

#include "prometheus/metric_family.h"

namespace ecsm::server {

inline prometheus::MetricFamily CounterFamily(const char* name, const char* help) {
  return {name, help, prometheus::MetricType::Counter, {}};
}

void AddSample(prometheus::MetricFamily& family,
               std::vector<prometheus::ClientMetric::Label> labels, auto value) {
  prometheus::ClientMetric& metric = family.metric.emplace_back();
  metric.label = std::move(labels);
  metric.counter.value = metric.gauge.value = static_cast<double>(value);
}

prometheus::MetricFamily LoneGauge(const char* name, const char* help, auto value) {
  prometheus::MetricFamily family = {name, help, prometheus::MetricType::Gauge, {}};
  AddSample(family, {}, value);
  return family;
}

prometheus::MetricFamily LoneCounter(const char* name, const char* help, auto value) {
  prometheus::MetricFamily family = CounterFamily(name, help);
  AddSample(family, {}, value);
  return family;
}

}  // namespace ecsm::server
