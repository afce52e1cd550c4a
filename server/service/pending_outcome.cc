// An operation's way back from the scheduler. It is counted before its door hears of it.
#include <spdlog/spdlog.h>

#include "service/pending.h"
#include "service/service.h"
#include "support/text.h"

namespace ecsm::server {

void Pending::Done(const Execution& execution) {
  if (TryNextVersion()) return;
  Metrics& metrics = service_->parts().metrics;
  const Status& status =
      std::visit([](const auto& done) -> const Status& { return done.status; }, op);
  if (status.ok()) {
    metrics.Answered(labels_, execution, call_.arrival, absl::StatusCode::kOk);
    const Answer answer = AnswerOf(execution);
    if (stored_) {
      // A signature that no version accepts is counted under the one that was tried first.
      const uint32_t used = answer.key_version != 0 ? answer.key_version : versions_[0]->number;
      service_->parts().uses.Used(caller(), operation(), {stored_->name, used});
    }
    return Finished(answer);
  }
  const bool is_fault = status.code != Status::Code::kInvalidArgument;
  if (is_fault) {
    metrics.FaultDetected();
    spdlog::error("withheld the result of {} on {} by {}: {}", Name(operation()), Info(curve).name,
                  Name(execution.strategy), status.cause);
  }
  const absl::Status error =
      is_fault ? absl::InternalError(Absl(status.cause)) : BadField(status.field, status.cause);
  metrics.Answered(labels_, execution, call_.arrival, error.code());
  Finished(error);
}

// A signature under a stored key may be any enabled version's.
bool Pending::TryNextVersion() {
  VerifyOp* verify = std::get_if<VerifyOp>(&op);
  if (verify == nullptr || verify->valid || !verify->status.ok() ||
      version_index_ + 1 >= versions_.size()) {
    return false;
  }
  ++version_index_;
  verify->key = WithTable(version().pair.public_key);
  verify->reason = {};
  Submit();
  return true;
}

Answer Pending::AnswerOf(const Execution& execution) const {
  const VerifyOp* verify = std::get_if<VerifyOp>(&op);
  const bool has_version = stored_ && (verify == nullptr || verify->valid);
  Report report = {execution.mode, execution.strategy, execution.threads};
  if (caller().identity().May(Action::kSeeExecution)) {
    report.batch_size = execution.batch_size;
    report.queued = execution.start - call_.arrival;
    report.computed = execution.end - execution.start;
  }
  return {op, curve, has_version ? version().number : 0, report};
}

void Pending::Dropped(DropReason reason) {
  service_->parts().metrics.Dropped(reason);
  Fail(reason == DropReason::kExpired
           ? absl::DeadlineExceededError("the deadline passed while the operation was queued")
           : absl::CancelledError("the call was cancelled while the operation was queued"));
}

Pending::Fate Pending::Fail(const absl::Status& status) {
  service_->parts().metrics.Failed(labels_, call_.arrival, status.code());
  Finished(status);
  return Fate::kGone;
}

}  // namespace ecsm::server
