#include "audit/audit_log.h"

#include <nlohmann/json.hpp>

#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "support/status_macros.h"
#include "support/text.h"

namespace ecsm::server {
namespace {

using Json = nlohmann::ordered_json;

std::string TimeText(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", time, absl::UTCTimeZone());
}

Json StartLine(std::string_view event) {
  return {{"time", TimeText(absl::Now())}, {"event", event}};
}

// Pure ASCII on one line, whatever the texts hold.
std::string Finish(const Json& line) {
  return line.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

absl::Status Explained(const absl::Status& status) {
  return status.ok() ? status : Prefixed("cannot write the audit log: ", status);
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
  add("subject", event.subject);
  add("peer", event.peer);
  add("key", event.key);
  if (event.version != 0) line["version"] = event.version;
  add("code", absl::StatusCodeToString(event.outcome.code()));
  add("reason", Std(event.outcome.message()));
  if (event.count != 0) {
    line["count"] = event.count;
    line["since"] = TimeText(event.since);
  }
  const std::string text = Finish(line);

  // A flood of denials must not crowd out the changes, so those have room of their own.
  const size_t room = event.event == "change" ? 2 * max_waiting_bytes_ : max_waiting_bytes_;
  const Lock lock(mu_);
  if (waiting_.size() + text.size() <= room) {
    waiting_ += text;
  } else {
    ++dropped_;
  }
}

absl::Status AuditLog::Flush(std::chrono::seconds patience) {
  const Lock flush_lock(flush_mu_);
  const auto take = [this] {
    flush_mu_.AssertHeld();
    return TakeWaiting();
  };
  return Explained(appender_.Append(take, patience));
}

absl::Status AuditLog::Check() const { return Explained(appender_.Check()); }

std::string AuditLog::TakeWaiting() {
  std::string lines;
  {
    const Lock lock(mu_);
    lines.swap(waiting_);
  }
  if (const uint64_t dropped = dropped_; dropped > drops_reported_) {
    Json line = StartLine("dropped");
    line["count"] = dropped - std::exchange(drops_reported_, dropped);
    lines += Finish(line);
  }
  return lines;
}

}  // namespace ecsm::server
