// A Prometheus metric with one value and no labels.
#pragma once

#include "prometheus/metric_family.h"

namespace ecsm::server {

template <typename Number>
prometheus::MetricFamily SingleMetric(prometheus::MetricType type, const char* name,
                                      const char* help, const Number& value) {
  prometheus::ClientMetric metric;
  metric.counter.value = metric.gauge.value = static_cast<double>(value);
  return {name, help, type, {metric}};
}

}  // namespace ecsm::server
