#include "service/service.h"

#include "support/status_macros.h"

namespace ecsm::server {
namespace {

// Room for an operation's answer.
constexpr int64_t kBytesPerAnswer = 256;
// A call with no more operations than this is served as promptly as one with a single one.
constexpr int64_t kInteractiveOperations = 8;

}  // namespace

absl::StatusOr<Caller> Service::Authenticate(const Credential& credential) const {
  return parts_.authenticator.Authenticate(credential);
}

absl::Status Service::Reauthenticate(Caller& caller, Clock::time_point now) const {
  if (parts_.authenticator.IsCurrent(caller, now)) return absl::OkStatus();
  ECSM_ASSIGN_OR_RETURN(caller, parts_.authenticator.Renew(caller));
  return absl::OkStatus();
}

absl::Status Service::Admit(Call& call, Amount amount) const {
  if (amount.operations > kInteractiveOperations) call.priority = Priority::kBulk;
  amount.bytes += amount.operations * kBytesPerAnswer;
  call.room = {};
  ECSM_ASSIGN_OR_RETURN(call.room,
                        parts_.admission.Admit(call.caller.account(), amount, call.priority));
  return absl::OkStatus();
}

void Service::Run(std::span<Pending* const> operations) const {
  parts_.scheduler.RunOrSubmit(Pending::Prepare(*this, operations, std::nullopt));
}

void Service::Queue(std::span<Pending* const> operations) const {
  const Pending::Jobs ready = Pending::Prepare(*this, operations, std::nullopt);
  if (!ready.empty()) parts_.scheduler.Submit(ready);
}

void Service::Queue(const Call& call, Task& task) const {
  task.share = &call.caller.account().share;
  parts_.scheduler.Submit(task, call.priority);
}

void Service::CountRefused(std::optional<Operation> operation, Clock::time_point arrival,
                           const absl::Status& refusal, size_t count) const {
  parts_.metrics.Failed({operation, std::nullopt}, arrival, refusal.code(), count);
}

}  // namespace ecsm::server
