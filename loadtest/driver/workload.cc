// Builds requests and checks answers.
#include "workload.h"

namespace ecsm::load {

absl::StatusOr<Workload> Workload::Make(Curve curve, Operation operation,
                                        const v1::Schedule& schedule) {
  const Result<Engine> checker = Engine::Create(Backend::kPortable);
  if (!checker) return absl::InternalError("this build has no portable back end");
  const Engine engine;
  if (engine.Methods(curve, operation).empty()) {
    return absl::InvalidArgumentError("--curve does not offer this --operation");
  }
  Workload workload(*checker, curve, operation);
  for (size_t i = 0; i < kSize; ++i) {
    GenerateKeyOp own;
    GenerateKeyOp peer;
    engine.Run(curve, own);
    engine.Run(curve, peer);
    if (!own.status.ok() || !peer.status.ok()) return absl::InternalError("cannot generate keys");
    Case& one =
        workload.cases_.emplace_back(Case{std::move(own.private_key).value(),
                                          own.public_key.value(),
                                          peer.public_key.value(),
                                          "a message of 32 bytes, no. " + std::to_string(10000 + i),
                                          {},
                                          {}});
    if (operation == Operation::kVerify) {
      SignOp sign;
      sign.key = &one.key;
      sign.data = workload.DataOf(one);
      sign.format = SignatureFormat::kRaw;
      engine.Run(curve, sign);
      one.signature = AsText(sign.signature.view());
    }
    workload.FillRequest(one, schedule);
  }
  return workload;
}

absl::Status Workload::SignWith(const v1::Key& stored) {
  const Result<PublicKey> key =
      engine_.ParsePublicKey(curve_, AsBytes(stored.public_key().point()));
  if (stored.curve() != static_cast<int>(curve_) || !key) {
    return absl::InvalidArgumentError("--stored_key is not on --curve");
  }
  for (Case& one : cases_) {
    one.public_key = *key;
    v1::KeyRef& reference = *one.request.mutable_sign()->mutable_stored_key();
    reference.set_name(stored.name());
    reference.set_version(stored.primary_version());
  }
  return absl::OkStatus();
}

SignedData Workload::DataOf(const Case& one) const {
  return {.bytes = AsBytes(one.message), .hash = Info(curve_).default_hash};
}

void Workload::FillRequest(Case& one, const v1::Schedule& schedule) const {
  const auto curve = static_cast<v1::Curve>(curve_);
  const auto set_private = [&](v1::PrivateKey* key) {
    key->set_curve(curve);
    key->mutable_scalar()->assign(AsText(one.key.Reveal()));
  };
  const auto set_public = [&](v1::PublicKey* key, const PublicKey& value) {
    key->set_curve(curve);
    key->mutable_point()->assign(AsText(value.point()));
  };
  const auto scheduled = [&](auto* request) {
    *request->mutable_schedule() = schedule;
    return request;
  };
  switch (operation_) {
    case Operation::kGenerateKey:
      scheduled(one.request.mutable_generate_key())->set_curve(curve);
      break;
    case Operation::kEcdh: {
      v1::EcdhRequest* ecdh = scheduled(one.request.mutable_ecdh());
      set_private(ecdh->mutable_private_key());
      set_public(ecdh->mutable_peer_public_key(), one.peer);
      break;
    }
    case Operation::kSign: {
      v1::SignRequest* sign = scheduled(one.request.mutable_sign());
      set_private(sign->mutable_private_key());
      sign->set_message(one.message);
      sign->set_format(v1::SIGNATURE_FORMAT_RAW);
      break;
    }
    case Operation::kVerify: {
      v1::VerifyRequest* verify = scheduled(one.request.mutable_verify());
      set_public(verify->mutable_public_key(), one.public_key);
      verify->set_message(one.message);
      verify->set_format(v1::SIGNATURE_FORMAT_RAW);
      verify->set_signature(one.signature);
      break;
    }
  }
}

bool Workload::IsRight(size_t index, const v1::Result& result) const {
  const Case& one = at(index);
  switch (operation_) {
    case Operation::kGenerateKey: {
      const v1::GenerateKeyResponse& pair = result.generate_key();
      const Result<PrivateKey> key =
          PrivateKey::Parse(curve_, AsBytes(pair.private_key().scalar()));
      if (!key) return false;
      const Result<PublicKey> derived = engine_.DerivePublicKey(*key);
      return derived && AsText(derived->point()) == pair.public_key().point();
    }
    case Operation::kEcdh: {
      EcdhOp ecdh;
      ecdh.key = &one.key;
      ecdh.peer = &one.peer;
      engine_.Run(curve_, ecdh);
      return ecdh.status.ok() &&
             AsText(ecdh.shared_secret.Reveal()) == result.ecdh().shared_secret();
    }
    case Operation::kSign: {
      VerifyOp verify;
      verify.key = &one.public_key;
      verify.data = DataOf(one);
      verify.format = SignatureFormat::kRaw;
      verify.signature = AsBytes(result.sign().signature());
      engine_.Run(curve_, verify);
      return verify.valid;
    }
    case Operation::kVerify:
      return result.verify().valid();
  }
  return false;
}

}  // namespace ecsm::load
