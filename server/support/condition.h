// Whether some recurring work is succeeding. It logs the changes, not every failure.
#pragma once

#include <spdlog/spdlog.h>

#include <atomic>
#include <string>

#include "absl/status/status.h"

namespace ecsm::server {

// Safe to share between threads.
class Condition {
 public:
  Condition(std::string on_failure, std::string on_recovery)
      : on_failure_(std::move(on_failure)), on_recovery_(std::move(on_recovery)) {}

  bool ok() const { return ok_; }

  void Report(const absl::Status& status) {
    if (ok_.exchange(status.ok()) == status.ok()) return;
    if (status.ok()) {
      spdlog::info("{}", on_recovery_);
    } else {
      spdlog::error("{}: {}", on_failure_, std::string(status.message()));
    }
  }

 private:
  const std::string on_failure_;
  const std::string on_recovery_;
  std::atomic<bool> ok_ = true;
};

}  // namespace ecsm::server
