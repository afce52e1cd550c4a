#include "doors/proto/operations.h"

#include <algorithm>

#include "doors/proto/same_numbers.h"

namespace ecsm::server {
namespace {

AskedSchedule ScheduleOf(const v1::Schedule& schedule) {
  return {schedule.mode(), schedule.strategy(), schedule.threads()};
}

template <typename Key>
SentKey EncodedKey(const Key& key) {
  using enum SentKey::Form;
  if (key.has_der()) return {key.curve(), kDer, key.der()};
  if (key.has_pem()) return {key.curve(), kPem, key.pem()};
  if (key.has_jwk()) return {key.curve(), kJwk, key.jwk()};
  return {key.curve()};
}

template <typename Message>
KeySource KeyOf(const Message& request) {
  if (request.has_stored_key()) {
    return KeyRef{request.stored_key().name(), request.stored_key().version()};
  }
  if (request.key_case() == Message::KEY_NOT_SET) return {};
  if constexpr (std::is_same_v<Message, v1::VerifyRequest>) {
    return FromMessage(request.public_key());
  } else {
    return FromMessage(request.private_key());
  }
}

template <typename Message>
SignatureInput InputOf(const Message& request) {
  using enum SignatureInput::Form;
  if (request.has_digest()) return {kDigest, request.digest(), request.hash(), request.format()};
  return {request.has_message() ? kMessage : kMissing, request.message(), request.hash(),
          request.format()};
}

uint32_t Micros(Nanos time) {
  const int64_t micros = std::chrono::round<std::chrono::microseconds>(time).count();
  return static_cast<uint32_t>(std::min<int64_t>(micros, UINT32_MAX));
}

void WriteReport(const Report& report, v1::Execution& message) {
  message.set_mode(static_cast<v1::Mode>(report.mode));
  message.set_strategy(static_cast<v1::Strategy>(report.strategy));
  message.set_threads(report.threads);
  message.set_batch_size(report.batch_size);
  message.set_queue_micros(Micros(report.queued));
  message.set_compute_micros(Micros(report.computed));
}

// Each of these writes one operation's response, and gives the place of its report.
struct ResponseWriter {
  v1::Execution* operator()(const GenerateKeyOp& done) const {
    v1::GenerateKeyResponse& response = *result.mutable_generate_key();
    v1::PrivateKey& private_key = *response.mutable_private_key();
    private_key.set_curve(static_cast<v1::Curve>(answer.curve));
    private_key.mutable_scalar()->assign(AsText(done.private_key.value().Reveal()));
    v1::PublicKey& public_key = *response.mutable_public_key();
    public_key.set_curve(static_cast<v1::Curve>(answer.curve));
    public_key.mutable_point()->assign(AsText(done.public_key.value().point()));
    return response.mutable_execution();
  }

  v1::Execution* operator()(const EcdhOp& done) const {
    v1::EcdhResponse& response = *result.mutable_ecdh();
    response.mutable_shared_secret()->assign(AsText(done.shared_secret.Reveal()));
    response.set_key_version(answer.key_version);
    return response.mutable_execution();
  }

  v1::Execution* operator()(const SignOp& done) const {
    v1::SignResponse& response = *result.mutable_sign();
    response.mutable_signature()->assign(AsText(done.signature.view()));
    response.set_key_version(answer.key_version);
    if (std::get<SignRequest>(request).want_recovery_id) response.set_recovery_id(done.recovery_id);
    return response.mutable_execution();
  }

  v1::Execution* operator()(const VerifyOp& done) const {
    v1::VerifyResponse& response = *result.mutable_verify();
    response.set_valid(done.valid);
    response.set_key_version(answer.key_version);
    if (!done.valid) response.mutable_reason()->assign(done.reason);
    return response.mutable_execution();
  }

  const Request& request;
  const Answer& answer;
  v1::Result& result;
};

}  // namespace

SentKey FromMessage(const v1::PrivateKey& key) {
  return key.has_scalar() ? SentKey{key.curve(), SentKey::Form::kBare, key.scalar()}
                          : EncodedKey(key);
}

SentKey FromMessage(const v1::PublicKey& key) {
  return key.has_point() ? SentKey{key.curve(), SentKey::Form::kBare, key.point()}
                         : EncodedKey(key);
}

Request FromMessage(const v1::Operation& operation) {
  switch (operation.request_case()) {
    case v1::Operation::kGenerateKey: {
      const v1::GenerateKeyRequest& asked = operation.generate_key();
      return GenerateRequest{asked.curve(), ScheduleOf(asked.schedule())};
    }
    case v1::Operation::kEcdh: {
      const v1::EcdhRequest& asked = operation.ecdh();
      return EcdhRequest{KeyOf(asked), FromMessage(asked.peer_public_key()), asked.cofactor(),
                         ScheduleOf(asked.schedule())};
    }
    case v1::Operation::kSign: {
      const v1::SignRequest& asked = operation.sign();
      return SignRequest{KeyOf(asked),
                         InputOf(asked),
                         asked.deterministic(),
                         asked.has_low_s() ? std::optional(asked.low_s()) : std::nullopt,
                         asked.want_recovery_id(),
                         ScheduleOf(asked.schedule())};
    }
    case v1::Operation::kVerify: {
      const v1::VerifyRequest& asked = operation.verify();
      return VerifyRequest{KeyOf(asked), InputOf(asked), asked.signature(), asked.require_low_s(),
                           ScheduleOf(asked.schedule())};
    }
    case v1::Operation::REQUEST_NOT_SET:
      break;
  }
  return BadField("operation", "is missing: set generate_key, ecdh, sign or verify");
}

void WriteResult(const Request& request, const Outcome& outcome, v1::Result& result) {
  if (const auto* answer = std::get_if<Answer>(&outcome)) {
    return WriteReport(answer->report,
                       *std::visit(ResponseWriter{request, *answer, result}, answer->op));
  }
  const auto& status = std::get<absl::Status>(outcome);
  v1::Error& error = *result.mutable_error();
  error.set_code(static_cast<int>(status.code()));
  error.set_message(std::string(status.message()));
  if (const auto wait = RetryAfter(status)) error.set_retry_after_ms(wait->count());
}

v1::GetCapabilitiesResponse Describe(const Capabilities& capabilities, int workers) {
  const Engine& engine = capabilities.engine();
  v1::GetCapabilitiesResponse response;
  response.set_backend(std::string(Name(engine.backend())));
  response.set_workers(workers);
  for (const Curve curve : capabilities.Curves()) {
    v1::CurveSupport& support = *response.add_curves();
    support.set_curve(static_cast<v1::Curve>(curve));
    for (const auto& [operation, list] :
         {std::pair(Operation::kGenerateKey, support.mutable_generate_key()),
          std::pair(Operation::kEcdh, support.mutable_ecdh()),
          std::pair(Operation::kSign, support.mutable_sign()),
          std::pair(Operation::kVerify, support.mutable_verify())}) {
      for (const Method& method : engine.Methods(curve, operation)) {
        list->Add(static_cast<int>(method.strategy));
      }
    }
  }
  return response;
}

}  // namespace ecsm::server
