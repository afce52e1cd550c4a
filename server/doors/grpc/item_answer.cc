// An item's way back from the scheduler: its response or its error.
#include <spdlog/spdlog.h>

#include "doors/grpc/item.h"
#include "service/sent_key.h"
#include "support/text.h"

namespace ecsm::server {
namespace {

void WipeString(std::string& text) { Wipe(text.data(), text.size()); }

uint32_t Micros(Nanos time) {
  const int64_t micros = std::chrono::round<std::chrono::microseconds>(time).count();
  return static_cast<uint32_t>(std::min<int64_t>(micros, UINT32_MAX));
}

}  // namespace

void Item::Done(const Execution& execution) {
  if (TryNextVersion()) return;
  Metrics& metrics = origin_.services->metrics;
  const Status& status =
      std::visit([](const auto& done) -> const Status& { return done.status; }, op);
  absl::StatusCode code = absl::StatusCode::kOk;
  if (status.ok()) {
    v1::Execution& report =
        *std::visit([this](const auto& done) { return WriteResponse(done); }, op);
    report.set_mode(static_cast<v1::Mode>(execution.mode));
    report.set_strategy(static_cast<v1::Strategy>(execution.strategy));
    report.set_threads(execution.threads);
    if (origin_.caller->MaySeeTimings()) {
      report.set_batch_size(execution.batch_size);
      report.set_queue_micros(Micros(execution.start - origin_.arrival));
      report.set_compute_micros(Micros(execution.end - execution.start));
    }
  } else if (status.code == Status::Code::kInvalidArgument) {
    code = absl::StatusCode::kInvalidArgument;
    WriteError(BadField(status.field, status.cause));
  } else {
    code = absl::StatusCode::kInternal;
    metrics.FaultDetected();
    spdlog::error("withheld the result of {} on {} by {}: {}", Name(operation()), Info(curve).name,
                  Name(execution.strategy), status.cause);
    WriteError(absl::InternalError(Absl(status.cause)));
  }
  metrics.Answered(labels_, execution, origin_.arrival, code);
  Finish();
}

// A signature under a stored key may be any enabled version's.
bool Item::TryNextVersion() {
  VerifyOp* verify = std::get_if<VerifyOp>(&op);
  if (verify == nullptr || verify->valid || !verify->status.ok() || !stored_ ||
      version_index_ + 1 == stored_->size()) {
    return false;
  }
  ++version_index_;
  verify->key = WithTable(*stored_key()->public_key);
  verify->reason = {};
  Submit();
  return true;
}

v1::Execution* Item::WriteResponse(const GenerateKeyOp& done) {
  v1::GenerateKeyResponse& response = *result_.mutable_generate_key();
  v1::PrivateKey& private_key = *response.mutable_private_key();
  private_key.set_curve(static_cast<v1::Curve>(curve));
  private_key.mutable_scalar()->assign(AsText(done.private_key.value().Reveal()));
  v1::PublicKey& public_key = *response.mutable_public_key();
  public_key.set_curve(static_cast<v1::Curve>(curve));
  public_key.mutable_point()->assign(AsText(done.public_key.value().point()));
  return response.mutable_execution();
}

v1::Execution* Item::WriteResponse(const EcdhOp& done) {
  v1::EcdhResponse& response = *result_.mutable_ecdh();
  response.mutable_shared_secret()->assign(AsText(done.shared_secret.Reveal()));
  response.set_key_version(key_version());
  return response.mutable_execution();
}

v1::Execution* Item::WriteResponse(const SignOp& done) {
  v1::SignResponse& response = *result_.mutable_sign();
  response.mutable_signature()->assign(AsText(done.signature.view()));
  response.set_key_version(key_version());
  if (request_.sign().want_recovery_id()) response.set_recovery_id(done.recovery_id);
  return response.mutable_execution();
}

v1::Execution* Item::WriteResponse(const VerifyOp& done) {
  v1::VerifyResponse& response = *result_.mutable_verify();
  response.set_valid(done.valid);
  if (done.valid) {
    response.set_key_version(key_version());
  } else {
    response.mutable_reason()->assign(done.reason);
  }
  return response.mutable_execution();
}

void Item::Dropped(DropReason reason) {
  origin_.services->metrics.Dropped(reason);
  Fail(reason == DropReason::kExpired
           ? absl::DeadlineExceededError("the deadline passed while the operation was queued")
           : absl::CancelledError("the call was cancelled while the operation was queued"));
}

void Item::Fail(const absl::Status& status) {
  WriteError(status);
  origin_.services->metrics.Failed(labels_, origin_.arrival, status.code());
  Finish();
}

void Item::WriteError(const absl::Status& status) {
  v1::Error& error = *result_.mutable_error();
  error.set_code(static_cast<int>(status.code()));
  error.set_message(std::string(status.message()));
}

void Item::Finish() {
  if (request_.sign().has_private_key()) WipeKey(*request_.mutable_sign()->mutable_private_key());
  if (request_.ecdh().has_private_key()) WipeKey(*request_.mutable_ecdh()->mutable_private_key());
  Finished();
}

void WipeKey(v1::PrivateKey& key) {
  const std::string_view bytes = FromMessage(key).bytes;
  Wipe(const_cast<char*>(bytes.data()), bytes.size());
}

void WipeSecrets(v1::Result& result) {
  if (result.has_generate_key()) WipeKey(*result.mutable_generate_key()->mutable_private_key());
  if (result.has_ecdh()) WipeString(*result.mutable_ecdh()->mutable_shared_secret());
}

}  // namespace ecsm::server
