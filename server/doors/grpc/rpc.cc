#include "doors/grpc/rpc.h"

#include <grpc/grpc.h>

#include "absl/strings/str_cat.h"
#include "access/token.h"
#include "doors/grpc/handlers.h"
#include "doors/grpc/network_thread.h"

namespace ecsm::server {
namespace {

Clock::time_point ToSteady(std::chrono::system_clock::time_point deadline, Clock::time_point now) {
  if (deadline == std::chrono::system_clock::time_point::max()) return Clock::time_point::max();
  const auto left = deadline - std::chrono::system_clock::now();
  return left > std::chrono::years(1) ? Clock::time_point::max() : now + left;
}

}  // namespace

Rpc::Rpc(NetworkThread& thread) : thread_(thread) {
  thread.Made();
  context_.AsyncNotifyWhenDone(closed_.tag());
  thread.door().methods.RequestCall(&context_, &stream_, &thread.queue(), &thread.queue(),
                                    requested_.tag());
}

Rpc::~Rpc() {
  if (is_open_call_) thread_.door().open_calls.Remove(connection_.id);
}

const Service& Rpc::service() const { return thread_.door().service; }

void Rpc::OnRequested(bool ok) {
  if (!ok) {  // The server is shutting down, and no other event will come.
    holds_ = 1;
    return Release();
  }
  upload_start_ = arrival_ = Clock::now();
  cancellation_.deadline = ToSteady(context_.deadline(), arrival_);
  connection_ = ConnectionOf(context_);
  thread_.Arrived(*this);
  handler_ = HandlerFor(context_.method(), *this);
  handler_->Begin();
}

void Rpc::Authenticate() {
  const std::string peer = context_.peer();
  const std::string chain = thread_.door().mutual_tls ? CertificateChainOf(context_) : "";
  // A web page in the owner's browser is not the owner. Under TLS a browser speaks HTTP/2.
  const bool from_owner = service().AsksForOwner() && connection_.entrance == Entrance::kMain &&
                          !context_.client_metadata().contains("origin");
  Credential credential = {.peer = peer, .from_owner = from_owner, .certificate_chain = chain};
  if (const auto [first, last] = context_.client_metadata().equal_range("authorization");
      first != last) {
    const auto token = BearerToken({first->second.data(), first->second.size()});
    credential.token = token && std::next(first) == last ? *token : "";
  }
  absl::StatusOr<Caller> caller = service().Authenticate(credential);
  if (Authenticator::NeedsCheck(caller.status())) return CheckToken(credential);
  if (!caller.ok()) return handler_->OnAuthenticated(caller.status());
  call_.emplace(Call{*std::move(caller), cancellation_, arrival_});
  thread_.late_refusals().Saw(*account(), arrival_);
  handler_->OnAuthenticated(absl::OkStatus());
}

// The call cannot end before its handler has heard, but it can while Set is still running. So both
// hold the alarm.
void Rpc::CheckToken(const Credential& credential) {
  token_check_ = std::make_shared<TokenCheck>();
  service().parts().authenticator.CheckToken(
      credential.token.value_or(""), credential.peer,
      [this, check = token_check_](const absl::Status& outcome) {
        check->outcome = outcome;
        check->alarm.Set(&thread_.queue(), gpr_inf_past(GPR_CLOCK_MONOTONIC), token_checked_.tag());
      });
}

void Rpc::OnTokenChecked(bool /*ok*/) {
  const absl::Status outcome = token_check_->outcome;
  outcome.ok() ? Authenticate() : handler_->OnAuthenticated(outcome);
}

absl::Status Rpc::AdmitWithoutCredential() {
  is_open_call_ = thread_.door().open_calls.Add(connection_.id);
  if (is_open_call_) return absl::OkStatus();
  service().parts().admission.CountRefusal(nullptr, Limit::kWatches);
  return absl::ResourceExhaustedError(
      "this connection has too many health and reflection calls open; close some first");
}

void Rpc::MakeLasting() {
  thread_.guard().Remove(*this);
  lasting_ = true;
  thread_.guard().Add(*this);
}

void Rpc::Read() {
  ++holds_;
  reading_ = true;
  thread_.guard().ReadBegan();
  stream_.Read(incoming_.buffer(), read_.tag());
}

void Rpc::OnRead(bool ok) {
  reading_ = false;
  thread_.guard().ReadEnded();
  handler_->OnRead(ok);
  Release();
}

void Rpc::GiveWay() {
  ++holds_;
  thread_.GiveWay(turn_);
}

void Rpc::OnTurn(bool /*ok*/) {
  handler_->OnTurn();
  Release();
}

void Rpc::Write(const grpc::Slice& message, bool more_follow) {
  grpc::WriteOptions options;
  if (more_follow) options.set_buffer_hint();  // One system call for all that is ready.
  stream_.Write(grpc::ByteBuffer(&message, 1), options, written_.tag());
}

void Rpc::Respond(std::span<const grpc::Slice> message) {
  finishing_.store(true, std::memory_order_relaxed);
  stream_.WriteAndFinish(grpc::ByteBuffer(message.data(), message.size()), {}, grpc::Status::OK,
                         finished_.tag());
}

void Rpc::Finish(const absl::Status& status) {
  finishing_.store(true, std::memory_order_relaxed);
  if (const auto wait = RetryAfter(status)) {
    context_.AddTrailingMetadata("grpc-retry-pushback-ms", absl::StrCat(wait->count()));
  }
  stream_.Finish({static_cast<grpc::StatusCode>(status.code()), std::string(status.message())},
                 finished_.tag());
}

void Rpc::Refuse(const absl::Status& status) {
  const bool over_a_limit = call_ && absl::IsResourceExhausted(status);
  if (!over_a_limit || !thread_.late_refusals().Hold(*this, *account(), status)) Finish(status);
}

void Rpc::CutOff(Limit limit, const absl::Status& status) {
  cancellation_.cancelled = true;
  service().parts().admission.CountRefusal(account(), limit);
  grpc_call_cancel_with_status(context_.c_call(), static_cast<grpc_status_code>(status.code()),
                               std::string(status.message()).c_str(), nullptr);
}

void Rpc::OnClosed(bool /*ok*/) {
  if (context_.IsCancelled()) {
    cancellation_.cancelled = true;
    if (lasting_) handler_->OnChange();
  }
  Release();
}

void Rpc::Release() {
  if (--holds_ > 0) return;
  NetworkThread& thread = thread_;
  if (is_linked()) thread.guard().Remove(*this);
  delete this;
  thread.Destroyed();
}

}  // namespace ecsm::server
