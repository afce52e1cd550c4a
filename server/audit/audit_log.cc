#include "audit/audit_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <nlohmann/json.hpp>

#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

using Json = nlohmann::ordered_json;

Json StartLine(std::string_view event) {
  return {{"time", absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::Now(), absl::UTCTimeZone())},
          {"event", event}};
}

// Pure ASCII on one line, whatever the texts hold.
std::string Finish(const Json& line) {
  return line.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

}  // namespace

void AuditLog::Record(const AuditEvent& event) {
  if (event.event == "denied") ++denials_;
  Json line = StartLine(event.event);
  const auto add = [&line](const char* field, std::string_view text) {
    if (!text.empty()) line[field] = text;
  };
  add("operation", event.operation);
  add("identity", event.identity);
  add("peer", event.peer);
  add("key", event.key);
  if (event.version != 0) line["version"] = event.version;
  add("code", absl::StatusCodeToString(event.outcome.code()));
  add("reason", Std(event.outcome.message()));
  const std::string text = Finish(line);

  // A flood of denials must not crowd out the changes, so those have room of their own.
  const size_t room = event.event == "change" ? 2 * max_waiting_bytes_ : max_waiting_bytes_;
  const std::lock_guard lock(mu_);
  if (waiting_.size() + text.size() <= room) {
    waiting_ += text;
  } else {
    ++dropped_;
  }
}

absl::Status AuditLog::Flush() {
  const std::lock_guard flush_lock(flush_mu_);
  if (!unwritten_.empty()) ECSM_RETURN_IF_ERROR(Append(unwritten_));
  {
    const std::lock_guard lock(mu_);
    unwritten_ = std::exchange(waiting_, {});
  }
  if (const uint64_t dropped = dropped_; dropped > drops_reported_) {
    Json line = StartLine("dropped");
    line["count"] = dropped - std::exchange(drops_reported_, dropped);
    unwritten_ += Finish(line);
  }
  return unwritten_.empty() ? absl::OkStatus() : Append(unwritten_);
}

absl::Status AuditLog::Check() const {
  std::string nothing;
  return Append(nothing);
}

// Removes from `lines` what was written.
absl::Status AuditLog::Append(std::string& lines) const {
  const int descriptor = file_.empty()
                             ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)
                             : open(file_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  std::string_view rest = lines;
  const int error = descriptor >= 0 && WriteAll(descriptor, rest) ? 0 : errno;
  if (descriptor >= 0) close(descriptor);
  lines.erase(0, lines.size() - rest.size());
  return absl::ErrnoToStatus(error, "cannot write the audit log " + file_.string());
}

}  // namespace ecsm::server
