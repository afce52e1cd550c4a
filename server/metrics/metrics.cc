// Counts events, and lays them out as metric families when scraped.
#include "metrics/metrics.h"

#include <unistd.h>

#include <ctime>
#include <fstream>

#include "prometheus/text_serializer.h"

namespace ecsm::server {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;
using Labels = std::vector<ClientMetric::Label>;

// A series' index has four digits: curve, operation, mode and strategy. A zero digit is "none".
constexpr size_t kOperations = kAllOperations.size() + 1;
constexpr size_t kModes = 4;
constexpr size_t kStrategies = 16;

size_t IndexOf(OperationLabels labels, const Execution* execution) {
  const size_t curve = labels.curve ? static_cast<size_t>(*labels.curve) : 0;
  const size_t operation = labels.operation ? static_cast<size_t>(*labels.operation) + 1 : 0;
  const size_t mode = execution != nullptr ? static_cast<size_t>(execution->mode) : 0;
  const size_t strategy = execution != nullptr ? static_cast<size_t>(execution->strategy) : 0;
  return ((curve * kOperations + operation) * kModes + mode) * kStrategies + strategy;
}

Labels LabelsOf(size_t index) {
  const size_t strategy = index % kStrategies;
  const size_t mode = index / kStrategies % kModes;
  const size_t operation = index / kStrategies / kModes % kOperations;
  const size_t curve = index / kStrategies / kModes / kOperations;
  const auto text = [](std::string_view name) { return std::string(name); };
  return {{"operation", text(operation == 0 ? "none" : Name(kAllOperations[operation - 1]))},
          {"curve", text(curve == 0 ? "none" : Info(static_cast<Curve>(curve)).name)},
          {"mode", text(mode == 0 ? "none" : Name(static_cast<Mode>(mode)))},
          {"strategy", text(strategy == 0 ? "none" : Name(static_cast<Strategy>(strategy)))}};
}

MetricFamily Family(MetricType type, const char* name, const char* help) {
  return {name, help, type, {}};
}

template <typename Number>
void Add(MetricFamily& family, Labels labels, const Number& value) {
  ClientMetric& metric = family.metric.emplace_back();
  metric.label = std::move(labels);
  metric.counter.value = metric.gauge.value = static_cast<double>(value);
}

void Add(MetricFamily& family, Labels labels, const ClientMetric::Histogram& histogram) {
  ClientMetric& metric = family.metric.emplace_back();
  metric.label = std::move(labels);
  metric.histogram = histogram;
}

int64_t ResidentBytes() {
  int64_t size = 0;
  int64_t resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

}  // namespace

Metrics::Metrics(Build build, int workers, const KeyTables& tables)
    : build_(std::move(build)),
      workers_(workers),
      tables_(tables),
      series_((AllCurves().size() + 1) * kOperations * kModes * kStrategies) {}

void Metrics::Answered(OperationLabels labels, const Execution& execution,
                       Clock::time_point arrival, absl::StatusCode code) {
  Series& series = series_.Get(IndexOf(labels, &execution));
  series.request_by_code.Get(static_cast<size_t>(code)).Observe(execution.end - arrival);
  series.queue.Observe(execution.start - arrival);
}

void Metrics::Failed(OperationLabels labels, Clock::time_point arrival, absl::StatusCode code,
                     uint64_t count) {
  Series& series = series_.Get(IndexOf(labels, nullptr));
  series.request_by_code.Get(static_cast<size_t>(code)).Observe(Clock::now() - arrival, count);
}

void Metrics::SliceRan(Curve curve, Operation operation, const Execution& execution, int lanes) {
  Series& series = series_.Get(IndexOf({operation, curve}, &execution));
  const Nanos time = execution.end - execution.start;
  series.compute.Observe(time, execution.batch_size);
  series.decisions.Add();
  busy_nanos_.Add(time.count() * execution.threads);
  if (lanes > 1) {
    series.lanes_filled.Add(execution.batch_size);
    series.lanes.Add(static_cast<uint64_t>((execution.batch_size + lanes - 1) / lanes) * lanes);
  }
}

void Metrics::Include(const prometheus::Collectable& more) {
  const Lock lock(mu_);
  included_.push_back(&more);
}

std::string Metrics::Render() const {
  Families families;
  CollectSeries(families);
  CollectServer(families);
  const Lock lock(mu_);
  for (const auto& more : included_) {
    for (MetricFamily& family : more->Collect()) families.push_back(std::move(family));
  }
  return prometheus::TextSerializer().Serialize(families);
}

void Metrics::CollectSeries(Families& families) const {
  using enum MetricType;
  auto operations = Family(Counter, "ecsm_operations_total", "Operations answered.");
  auto request = Family(Histogram, "ecsm_request_duration_seconds",
                        "From the arrival of an operation to its answer.");
  auto queue = Family(Histogram, "ecsm_queue_duration_seconds",
                      "From the arrival of an operation to the start of its computation.");
  auto compute = Family(Histogram, "ecsm_compute_duration_seconds",
                        "The computation that an operation was part of.");
  auto decisions = Family(Counter, "ecsm_decisions_total",
                          "Computations, each of one operation or of several together.");
  auto lanes = Family(Counter, "ecsm_lanes_total", "Vector lanes that ran, filled or not.");
  auto filled = Family(Counter, "ecsm_lanes_filled_total", "Vector lanes that held an operation.");

  series_.ForEach([&](size_t index, const Series& series) {
    const Labels labels = LabelsOf(index);
    series.request_by_code.ForEach([&](size_t code, const server::Histogram& histogram) {
      Labels with_code = labels;
      with_code.push_back({"code", absl::StatusCodeToString(static_cast<absl::StatusCode>(code))});
      const ClientMetric::Histogram read = histogram.Read();
      Add(operations, with_code, read.sample_count);
      Add(request, with_code, read);
    });
    if (series.decisions.value() == 0) return;
    Add(queue, labels, series.queue.Read());
    Add(compute, labels, series.compute.Read());
    Add(decisions, labels, series.decisions.value());
    if (series.lanes.value() == 0) return;
    Add(filled, {labels[0], labels[1]}, series.lanes_filled.value());
    Add(lanes, {labels[0], labels[1]}, series.lanes.value());
  });
  for (MetricFamily* family :
       {&operations, &request, &queue, &compute, &decisions, &lanes, &filled}) {
    families.push_back(std::move(*family));
  }
}

void Metrics::CollectServer(Families& families) const {
  using enum MetricType;
  const auto family = [&](MetricType type, const char* name, const char* help) -> MetricFamily& {
    return families.emplace_back(Family(type, name, help));
  };
  Add(family(Histogram, "ecsm_batch_duration_seconds", "Whole Batch calls."), {},
      batch_duration_.Read());

  MetricFamily& drops =
      family(Counter, "ecsm_dropped_total", "Accepted operations that nobody wanted any more.");
  Add(drops, {{"reason", "expired"}}, drops_[static_cast<size_t>(DropReason::kExpired)].value());
  Add(drops, {{"reason", "cancelled"}},
      drops_[static_cast<size_t>(DropReason::kCancelled)].value());
  Add(family(Counter, "ecsm_faults_total", "Results withheld because a self-check failed."), {},
      faults_);

  const KeyTables::Totals tables = tables_.totals();
  Add(family(Gauge, "ecsm_key_tables", "Public keys that have a table."), {}, tables.tables);
  Add(family(Gauge, "ecsm_key_table_bytes", "Memory in those tables."), {}, tables.bytes);
  MetricFamily& lookups = family(Counter, "ecsm_key_table_lookups_total",
                                 "Verifications, by whether they had a table.");
  Add(lookups, {{"result", "hit"}}, tables.hits);
  Add(lookups, {{"result", "miss"}}, tables.misses);

  Add(family(Gauge, "ecsm_workers", "Threads that compute."), {}, workers_);
  Add(family(Counter, "ecsm_worker_busy_seconds_total", "Time spent computing, over all threads."),
      {}, static_cast<double>(busy_nanos_.value()) / 1e9);
  Add(family(Gauge, "ecsm_build_info", "Always 1."),
      {{"version", build_.version},
       {"backend", build_.backend},
       {"compiler", __VERSION__},
       {"grpc", build_.grpc}},
      1);

  Add(family(Counter, "process_cpu_seconds_total", "User and system CPU time."), {},
      static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  Add(family(Gauge, "process_resident_memory_bytes", "Resident memory."), {}, ResidentBytes());
}

}  // namespace ecsm::server
