// SignLarge and VerifyLarge. One request is read ahead while a worker hashes the one before it, and
// HTTP/2 flow control holds back the rest.
#include <grpcpp/alarm.h>

#include <optional>

#include "doors/grpc/handlers.h"
#include "doors/grpc/network_thread.h"
#include "doors/proto/operations.h"
#include "doors/proto/wire.h"
#include "service/large_message.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

template <typename Message>
LargeMessage::Start StartOf(const Message& start) {
  LargeMessage::Start step;
  if (start.has_stored_key()) {
    step.key = KeyRef{start.stored_key().name(), start.stored_key().version()};
  }
  if (start.has_message_bytes()) step.message_bytes = start.message_bytes();
  return step;
}

absl::StatusOr<LargeMessage::Step> StepOf(const v1::SignLargeRequest& request) {
  if (request.has_first_pass()) return LargeMessage::Chunk{request.first_pass()};
  if (request.has_second_pass()) return LargeMessage::Chunk{request.second_pass(), true};
  if (!request.has_start()) return BadField("part", "is missing: set start or a pass");
  LargeMessage::Start step = StartOf(request.start());
  if (request.start().has_private_key()) step.key = FromMessage(request.start().private_key());
  return step;
}

absl::StatusOr<LargeMessage::Step> StepOf(const v1::VerifyLargeRequest& request) {
  if (request.has_chunk()) return LargeMessage::Chunk{request.chunk()};
  if (!request.has_start()) return BadField("part", "is missing: set start or chunk");
  LargeMessage::Start step = StartOf(request.start());
  if (request.start().has_public_key()) step.key = FromMessage(request.start().public_key());
  step.signature = request.start().signature();
  return step;
}

grpc::Slice ResponseOf(Operation operation, const LargeMessage::Conclusion& conclusion) {
  if (operation == Operation::kSign) {
    v1::SignLargeResponse response;
    response.set_signature(std::string(AsText(conclusion.signature)));
    response.set_key_version(conclusion.key_version);
    return Serialize(response);
  }
  v1::VerifyLargeResponse response;
  response.set_valid(conclusion.verdict.valid);
  response.set_reason(std::string(conclusion.verdict.reason));
  response.set_key_version(conclusion.key_version);
  return Serialize(response);
}

// Its state is the network thread's. Only `step_` and `conclusion_` go to the service with a step,
// and they come back with the alarm.
template <typename Message>
class LargeHandler final : public RpcHandler {
 public:
  LargeHandler(Rpc& rpc, Operation operation) : RpcHandler(rpc), operation_(operation) {}

 private:
  class Steps final : public LargeMessage {
   public:
    explicit Steps(LargeHandler& handler)
        : LargeMessage(handler.rpc_.service(), handler.rpc_.call(), handler.operation_),
          handler_(handler) {}

   private:
    absl::StatusOr<Step> ReadStep() override {
      if (!handler_.step_) return End{};
      Incoming incoming = std::move(*handler_.step_);
      ECSM_ASSIGN_OR_RETURN(const std::string_view bytes, incoming.Unpack(kMaxRequestBytes));
      ECSM_RETURN_IF_ERROR(Parse(bytes, request_.emplace(), "request"));
      return StepOf(*request_);
    }

    void WantsStep() override {
      request_.reset();
      handler_.ReturnToThread();
    }

    void Finished(const absl::StatusOr<Conclusion>& conclusion) override {
      handler_.conclusion_ = conclusion;
      WantsStep();
    }

    LargeHandler& handler_;
    std::optional<Message> request_;
  };

  void Begin() override { rpc_.Authenticate(); }

  void OnAuthenticated(const absl::Status& known) override {
    absl::Status status = known;
    if (!status.ok()) rpc_.service().CountRefused(operation_, rpc_.arrival(), status);
    if (status.ok()) status = steps_.emplace(*this).Admit();
    status.ok() ? rpc_.Read() : rpc_.Finish(status);
  }

  void OnRead(bool ok) override {
    arrived_ = ok;
    if (!busy_) TakeArrived();
  }

  void TakeArrived() {
    step_.reset();
    if (*std::exchange(arrived_, std::nullopt)) {
      step_.emplace(std::move(rpc_.incoming()));
      rpc_.RestartUploadTime();
      rpc_.Read();
    }
    busy_ = true;
    steps_->TakeStep();
  }

  // The event may fire, and the call end, while Set is still running. So both hold the alarm.
  void ReturnToThread() {
    auto alarm = std::make_shared<grpc::Alarm>();
    alarm_ = alarm;
    alarm->Set(&rpc_.thread().queue(), gpr_inf_past(GPR_CLOCK_MONOTONIC), returned_.tag());
  }

  void OnReturned(bool /*ok*/) {
    if (!conclusion_) {
      busy_ = false;
      if (arrived_) TakeArrived();
    } else if (conclusion_->ok()) {
      const grpc::Slice response = ResponseOf(operation_, **conclusion_);
      rpc_.Respond({&response, 1});
    } else {
      rpc_.Finish(conclusion_->status());
    }
  }

  const Operation operation_;
  std::optional<Steps> steps_;
  std::optional<bool> arrived_;  // A read that is over and not yet taken: false for the end.
  bool busy_ = false;            // Also once the call is finishing.

  std::optional<Incoming> step_;  // Nothing stands for the end.
  std::optional<absl::StatusOr<LargeMessage::Conclusion>> conclusion_;
  std::shared_ptr<grpc::Alarm> alarm_;
  EventOf<LargeHandler, &LargeHandler::OnReturned> returned_{this};
};

}  // namespace

std::unique_ptr<RpcHandler> MakeSignLargeHandler(Rpc& rpc) {
  return std::make_unique<LargeHandler<v1::SignLargeRequest>>(rpc, Operation::kSign);
}

std::unique_ptr<RpcHandler> MakeVerifyLargeHandler(Rpc& rpc) {
  return std::make_unique<LargeHandler<v1::VerifyLargeRequest>>(rpc, Operation::kVerify);
}

}  // namespace ecsm::server
