// Turns a request into an operation of the core: its defaults, its limits, and what its
// signature is checked against before release.
#include "service/pending.h"
#include "service/sent_key.h"
#include "service/service.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

// Ed25519 has none of ECDSA's choices.
absl::Status CheckEd25519Input(const SignatureInput& input) {
  if (input.form == SignatureInput::Form::kDigest) {
    return BadField("digest", "cannot be used with Ed25519; send the whole message in message");
  }
  if (input.hash != 0) {
    return BadField("hash", "cannot be chosen with Ed25519, which has its own; leave it unset");
  }
  if (input.format == static_cast<int>(SignatureFormat::kDer)) {
    return BadField("format", "cannot be DER with Ed25519; use SIGNATURE_FORMAT_RAW");
  }
  return absl::OkStatus();
}

bool IsSlow(const KeySource& key, bool (*is_slow)(const SentKey&)) {
  const auto* sent = std::get_if<SentKey>(&key);
  return sent != nullptr && is_slow(*sent);
}

}  // namespace

bool Pending::HasSlowKey() const {
  if (const auto* sign = std::get_if<SignRequest>(&request)) {
    return IsSlow(sign->key, IsSlowToReadAsPrivate);
  }
  if (const auto* verify = std::get_if<VerifyRequest>(&request)) {
    return IsSlow(verify->key, IsSlowToReadAsPublic);
  }
  const auto* ecdh = std::get_if<EcdhRequest>(&request);
  return ecdh != nullptr &&
         (IsSlow(ecdh->key, IsSlowToReadAsPrivate) || IsSlowToReadAsPublic(ecdh->peer));
}

absl::Status Pending::Read(const GenerateRequest& asked) {
  ECSM_ASSIGN_OR_RETURN(const Curve on, service_->capabilities().ReadCurve(asked.curve));
  return ReadSchedule(asked.schedule, on);
}

absl::Status Pending::Read(const EcdhRequest& asked) {
  EcdhOp& ecdh = op.emplace<EcdhOp>();
  ECSM_ASSIGN_OR_RETURN(ecdh.key, ReadOwnKey(asked.key));
  ECSM_RETURN_IF_ERROR(ReadSchedule(asked.schedule, ecdh.key->curve()));
  ECSM_ASSIGN_OR_RETURN(public_key_,
                        ReadPublicKey(service_->capabilities(), asked.peer, "peer_public_key"));
  if (public_key_->curve() != curve) {
    return BadField("peer_public_key",
                    "is on curve " + std::string(Info(public_key_->curve()).name) +
                        ", but the private key is on " + std::string(Info(curve).name));
  }
  ecdh.peer = &*public_key_;
  ecdh.cofactor = asked.cofactor;
  return absl::OkStatus();
}

absl::Status Pending::Read(const SignRequest& asked) {
  SignOp& sign = op.emplace<SignOp>();
  ECSM_ASSIGN_OR_RETURN(sign.key, ReadOwnKey(asked.key));
  ECSM_RETURN_IF_ERROR(ReadSchedule(asked.schedule, sign.key->curve()));
  ECSM_RETURN_IF_ERROR(ReadInput(asked.input, sign));
  if (curve == Curve::kEd25519 && asked.want_recovery_id) {
    return BadField("want_recovery_id", "cannot be used with Ed25519; use an ECDSA curve");
  }
  sign.deterministic = asked.deterministic || curve == Curve::kEd25519;
  sign.low_s = asked.low_s.value_or(curve == Curve::kSecp256k1);
  sign.check = true;
  if (stored_) sign.check_against = &version().pair.public_key;
  return absl::OkStatus();
}

absl::Status Pending::Read(const VerifyRequest& asked) {
  if (!stored_) {
    const auto* sent = std::get_if<SentKey>(&asked.key);
    if (sent == nullptr) return BadField("key", "is missing: set public_key or stored_key");
    ECSM_ASSIGN_OR_RETURN(public_key_,
                          ReadPublicKey(service_->capabilities(), *sent, "public_key"));
  }
  const PublicKey& key = stored_ ? version().pair.public_key : *public_key_;
  VerifyOp& verify = op.emplace<VerifyOp>();
  ECSM_RETURN_IF_ERROR(ReadSchedule(asked.schedule, key.curve()));
  ECSM_RETURN_IF_ERROR(ReadInput(asked.input, verify));
  verify.key = WithTable(key);
  verify.signature = AsBytes(asked.signature);
  verify.require_low_s = asked.require_low_s;
  return absl::OkStatus();
}

absl::StatusOr<const PrivateKey*> Pending::ReadOwnKey(const KeySource& key) {
  if (stored_) return version().pair.private_key.get();
  const auto* sent = std::get_if<SentKey>(&key);
  if (sent == nullptr) return BadField("key", "is missing: set private_key or stored_key");
  ECSM_ASSIGN_OR_RETURN(private_key_,
                        ReadPrivateKey(service_->capabilities(), *sent, "private_key"));
  return &*private_key_;
}

template <typename Op>
absl::Status Pending::ReadInput(const SignatureInput& input, Op& target) {
  const bool is_ed25519 = curve == Curve::kEd25519;
  if (is_ed25519) ECSM_RETURN_IF_ERROR(CheckEd25519Input(input));
  ECSM_ASSIGN_OR_RETURN(const Hash hash, service_->capabilities().ReadHash(input.hash, curve));
  ECSM_RETURN_IF_ERROR(CheckKnown("format", input.format, kLastFormat));
  if (input.form == SignatureInput::Form::kMissing) {
    return BadField("input", "is missing: set message or digest");
  }
  const bool is_digest = input.form == SignatureInput::Form::kDigest;
  bytes_to_hash = is_digest ? 0 : input.bytes.size();
  if (bytes_to_hash > kMaxMessageBytes) {
    return BadField("message", is_ed25519
                                   ? "is over the limit of 1 MiB; use SignLarge or VerifyLarge"
                                   : "is over the limit of 1 MiB; hash it and send the digest");
  }
  target.data = {AsBytes(input.bytes), is_digest, hash};
  target.format = input.format != 0 ? static_cast<SignatureFormat>(input.format)
                  : is_ed25519      ? SignatureFormat::kRaw
                                    : SignatureFormat::kDer;
  return absl::OkStatus();
}

absl::Status Pending::ReadSchedule(const AskedSchedule& asked, Curve on) {
  labels_.curve = curve = on;
  ECSM_ASSIGN_OR_RETURN(schedule,
                        service_->capabilities().ReadSchedule(asked, on, *labels_.operation));
  return absl::OkStatus();
}

const PublicKey* Pending::WithTable(const PublicKey& key) {
  if (schedule.strategy) return &key;  // A pinned strategy runs as asked.
  const Service::Parts& parts = service_->parts();
  KeyTables::Found found = parts.tables.Use(caller().identity().name, key, call_.arrival);
  if (found.build != nullptr) {
    found.build->share = share;
    parts.scheduler.Submit(*found.build, Priority::kBulk);
  }
  return found.tabulated ? &public_key_.emplace(*std::move(found.tabulated)) : &key;
}

}  // namespace ecsm::server
