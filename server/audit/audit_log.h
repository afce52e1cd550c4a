// One JSON line for each event. docs/security.md lists the fields.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "support/appender.h"
#include "support/lock.h"

namespace ecsm::server {

// Empty and zero fields are left out of the line.
struct AuditEvent {
  std::string_view event;  // "change", "use", "uses", "denied" or "reload"
  std::string_view operation = {};
  std::string_view identity = {};
  std::string_view peer = {};
  std::string_view key = {};
  uint32_t version = 0;
  absl::Status outcome = {};
  std::string_view subject = {};  // Of an issuer's token.
  uint64_t count = 0;             // Of the uses that began at `since`.
  absl::Time since = {};
};

// Safe to share between threads.
class AuditLog {
 public:
  // An empty path is standard error. The file is opened anew for each Flush, so it can be rotated
  // by renaming it, with or without a signal.
  explicit AuditLog(std::filesystem::path file, size_t max_waiting_bytes = 32 << 20)
      : max_waiting_bytes_(max_waiting_bytes), appender_(std::move(file)) {}

  // Never waits for the disk. If too much is waiting the event is dropped, changes last of all,
  // and a later line says how many were.
  void Record(const AuditEvent& event);

  // Writes what is waiting. What it cannot write within `patience` stays for the next time.
  absl::Status Flush(std::chrono::seconds patience = Appender::kPatience);
  // Whether the file can be opened. Makes it, with mode 0600, if it is missing. May block.
  absl::Status Check() const;

  uint64_t denials() const { return denials_; }
  uint64_t dropped() const { return dropped_; }

 private:
  std::string TakeWaiting() ABSL_EXCLUSIVE_LOCKS_REQUIRED(flush_mu_);

  const size_t max_waiting_bytes_;
  std::atomic<uint64_t> denials_ = 0;
  std::atomic<uint64_t> dropped_ = 0;

  absl::Mutex flush_mu_ ABSL_ACQUIRED_BEFORE(mu_);
  Appender appender_;  // Its Append needs flush_mu_; its Check does not.
  uint64_t drops_reported_ ABSL_GUARDED_BY(flush_mu_) = 0;

  absl::Mutex mu_;
  std::string waiting_ ABSL_GUARDED_BY(mu_);
};

}  // namespace ecsm::server
