// The server's Prometheus metrics. Every label value comes from an enum, never from a caller.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "metrics/histogram.h"
#include "prometheus/collectable.h"
#include "prometheus/metric_family.h"
#include "scheduler/key_tables.h"
#include "scheduler/scheduler.h"
#include "support/lazy_table.h"
#include "support/lock.h"
#include "support/sharded.h"

namespace ecsm::server {

// What an operation was, as far as it got.
struct OperationLabels {
  std::optional<Operation> operation;
  std::optional<Curve> curve;
};

class Metrics final : public SliceObserver {
 public:
  struct Build {
    std::string version;
    std::string backend;
    std::string grpc;
  };

  Metrics(Build build, int workers, const KeyTables& tables);

  // An operation that was computed.
  void Answered(OperationLabels labels, const Execution& execution, Clock::time_point arrival,
                absl::StatusCode code);
  // Operations that ended without being computed.
  void Failed(OperationLabels labels, Clock::time_point arrival, absl::StatusCode code,
              uint64_t count = 1);
  void SliceRan(Curve curve, Operation operation, const Execution& execution, int lanes) override;
  void BatchAnswered(Nanos time) { batch_duration_.Observe(time); }
  void Dropped(DropReason reason) { drops_[static_cast<size_t>(reason)].Add(); }
  void FaultDetected() { ++faults_; }

  // Serves another component's metrics beside these. It must last until the last Render.
  void Include(const prometheus::Collectable& more);
  // In Prometheus's text format.
  std::string Render() const;

 private:
  using Families = std::vector<prometheus::MetricFamily>;
  using Count = std::atomic<uint64_t>;
  static constexpr size_t kCodes = 17;

  // Everything with the same operation, curve, mode and strategy.
  struct Series {
    LazyTable<Histogram> request_by_code{kCodes};
    Histogram queue;
    Histogram compute;
    ShardedCounter decisions;
    ShardedCounter lanes;
    ShardedCounter lanes_filled;
  };

  void CollectSeries(Families& families) const;
  void CollectServer(Families& families) const;

  const Build build_;
  const int workers_;
  const KeyTables& tables_;

  LazyTable<Series> series_;
  Histogram batch_duration_;
  std::array<ShardedCounter, 2> drops_;
  Count faults_{0};
  ShardedCounter busy_nanos_;

  mutable absl::Mutex mu_;
  std::vector<const prometheus::Collectable*> included_ ABSL_GUARDED_BY(mu_);
};

}  // namespace ecsm::server
