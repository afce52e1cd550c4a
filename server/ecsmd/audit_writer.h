// Keeps the audit log written, and reports on it.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "audit/audit_log.h"
#include "prometheus/collectable.h"
#include "support/background.h"
#include "support/condition.h"
#include "support/samples.h"

namespace ecsm::server {

class AuditWriter final : public prometheus::Collectable {
 public:
  explicit AuditWriter(std::filesystem::path file) : log_(std::move(file)) {}

  ~AuditWriter() override {
    flusher_.reset();
    condition_.Report(log_.Flush(std::chrono::seconds(5)));
  }

  AuditLog& log() { return log_; }
  void Flush() { condition_.Report(log_.Flush()); }
  // Makes the file if it has been moved away, and writes what is waiting.
  void Reopen() {
    const absl::Status opened = log_.Check();
    condition_.Report(opened.ok() ? log_.Flush() : opened);
  }

  std::vector<prometheus::MetricFamily> Collect() const override {
    return {
        LoneCounter("ecsm_denials_total", "Calls and items without a credential or a permission",
                    log_.denials()),
        LoneGauge("ecsm_audit_up", "1 while the audit log can be written", condition_.ok()),
        LoneCounter("ecsm_audit_dropped_total", "Audit lines lost because too many were waiting",
                    log_.dropped()),
    };
  }

 private:
  AuditLog log_;
  Condition condition_{"audit lines are waiting in memory", "the audit log is being written again"};
  std::optional<Repeater> flusher_{std::in_place, absl::Milliseconds(100), [this] { Flush(); }};
};

}  // namespace ecsm::server
