// The life of a call, and its way past the gate and into the queue.
#include "doors/grpc/call.h"

#include "doors/grpc/wire.h"

namespace ecsm::server {
namespace {

// What gRPC and we hold for a unary call, besides its request.
constexpr int64_t kBytesPerCall = 24 << 10;
// Room for an operation's answer.
constexpr int64_t kBytesPerAnswer = 256;

Clock::time_point ToSteady(std::chrono::system_clock::time_point deadline, Clock::time_point now) {
  const auto left = deadline - std::chrono::system_clock::now();
  return left > std::chrono::years(1) ? Clock::time_point::max() : now + left;
}

}  // namespace

absl::Status StreamSet::Add(Drainable& stream) {
  const std::lock_guard lock(mu_);
  if (draining_) return absl::UnavailableError("the server is shutting down");
  open_.insert(&stream);
  return absl::OkStatus();
}

void StreamSet::Remove(Drainable& stream) {
  const std::lock_guard lock(mu_);
  open_.erase(&stream);
}

void StreamSet::DrainAll() {
  const std::lock_guard lock(mu_);
  draining_ = true;
  for (Drainable* stream : open_) stream->Drain();
}

Call::Call(Listener& listener) : listener_(listener) {
  ++listener_.calls;
  origin_.services = &listener.services;
  origin_.cancellation = &cancellation_;
  context_.AsyncNotifyWhenDone(closed_.tag());
}

void Call::OnRequested(bool ok) {
  if (!ok) {  // The server is shutting down, and no other event will come.
    holds_ = 1;
    return Release();
  }
  origin_.arrival = Clock::now();
  cancellation_.deadline = ToSteady(context_.deadline(), origin_.arrival);
  Begin();
  ListenAgain();  // Afterwards, since this caller is waiting and the next one may not be.
}

void Call::OnClosed(bool /*ok*/) {
  if (context_.IsCancelled()) cancellation_.cancelled = true;
  Release();
}

void Call::Release() {
  if (--holds_ > 0) return;
  std::atomic<int>& calls = listener_.calls;
  delete this;
  if (--calls == 0) calls.notify_all();
}

absl::Status Call::Authenticate() {
  absl::StatusOr<std::shared_ptr<const Requester>> caller = services().gate.Authenticate(context_);
  if (!caller.ok()) return caller.status();
  origin_.caller = *std::move(caller);
  return absl::OkStatus();
}

absl::StatusOr<Room> Call::Admit(Amount amount, Priority priority) const {
  amount.bytes += amount.operations * kBytesPerAnswer;
  return services().admission.Admit(origin_.caller->account(), amount, priority);
}

void UnaryCall::Listen(Method method) {
  grpc::ServerCompletionQueue* queue = listener_.queue.get();
  (listener_.service.*method)(&context_, &request_, &responder_, queue, queue, requested_tag());
}

absl::Status UnaryCall::TakeRoom(int64_t operations, size_t request_bytes) {
  absl::StatusOr<Room> ticket =
      Admit({operations, static_cast<int64_t>(request_bytes) + kBytesPerCall}, origin_.priority);
  if (!ticket.ok()) return ticket.status();
  ticket_ = *std::move(ticket);
  origin_.ticket = &ticket_;
  return absl::OkStatus();
}

void UnaryCall::Respond(std::span<const grpc::Slice> response) {
  ticket_.ReleaseOperations();
  responder_.Finish(grpc::ByteBuffer(response.data(), response.size()), grpc::Status::OK,
                    finished_tag());
}

void UnaryCall::Refuse(const absl::Status& status) {
  ticket_.ReleaseOperations();
  responder_.FinishWithError(ToGrpc(status), finished_tag());
}

}  // namespace ecsm::server
