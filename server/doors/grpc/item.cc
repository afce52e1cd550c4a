// An item's way to the scheduler. item_answer.cc has the way back.
#include "doors/grpc/item.h"

#include "service/sent_key.h"

namespace ecsm::server {
namespace {

// The request must be set.
template <typename Visit>
auto VisitRequest(const v1::Operation& request, const Visit& visit) {
  if (request.has_sign()) return visit(request.sign());
  if (request.has_verify()) return visit(request.verify());
  if (request.has_ecdh()) return visit(request.ecdh());
  return visit(request.generate_key());
}

Intent IntentOf(const v1::Operation& request, Operation operation) {
  return VisitRequest(request, [operation](const auto& asked) {
    Intent intent{operation, std::nullopt, asked.schedule().strategy() != v1::STRATEGY_UNSPECIFIED};
    if constexpr (requires { asked.stored_key(); }) {
      if (asked.has_stored_key()) {
        intent.stored_key = KeyName{asked.stored_key().name(), asked.stored_key().version()};
      }
    }
    return intent;
  });
}

bool HasSlowKey(const v1::Operation& request) {
  if (request.has_sign()) return IsSlowToReadAsPrivate(FromMessage(request.sign().private_key()));
  if (request.has_verify()) return IsSlowToReadAsPublic(FromMessage(request.verify().public_key()));
  return request.has_ecdh() &&
         (IsSlowToReadAsPrivate(FromMessage(request.ecdh().private_key())) ||
          IsSlowToReadAsPublic(FromMessage(request.ecdh().peer_public_key())));
}

// Ed25519 has none of ECDSA's choices.
template <typename Request>
absl::Status CheckEd25519Options(const Request& request) {
  if (request.has_digest()) {
    return BadField("digest", "cannot be used with Ed25519; send the whole message in message");
  }
  if (request.hash() != v1::HASH_UNSPECIFIED) {
    return BadField("hash", "cannot be chosen with Ed25519, which has its own; leave it unset");
  }
  if (request.format() == v1::SIGNATURE_FORMAT_DER) {
    return BadField("format", "cannot be DER with Ed25519; use SIGNATURE_FORMAT_RAW");
  }
  if constexpr (requires { request.want_recovery_id(); }) {
    if (request.want_recovery_id()) {
      return BadField("want_recovery_id", "cannot be used with Ed25519; use an ECDSA curve");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<SignatureFormat> ReadFormat(int number, Curve curve) {
  if (number == v1::SIGNATURE_FORMAT_UNSPECIFIED) {
    return curve == Curve::kEd25519 ? SignatureFormat::kRaw : SignatureFormat::kDer;
  }
  if (v1::SignatureFormat_IsValid(number)) return static_cast<SignatureFormat>(number);
  return BadField("format", "has the unknown value " + std::to_string(number));
}

}  // namespace

std::optional<Operation> OperationOf(const v1::Operation& request) {
  if (request.has_generate_key()) return Operation::kGenerateKey;
  if (request.has_ecdh()) return Operation::kEcdh;
  if (request.has_sign()) return Operation::kSign;
  if (request.has_verify()) return Operation::kVerify;
  return std::nullopt;
}

Item::Item(const Origin& origin, v1::Operation& request, v1::Result& result)
    : origin_(origin), request_(request), result_(result), labels_{OperationOf(request), {}} {
  priority = origin.priority;
  cancellation = origin.cancellation;
}

bool Item::Prepare(SliceEnd slice_end) {
  if (!labels_.operation) {
    Fail(BadField("operation", "is missing: set generate_key, ecdh, sign or verify"));
    return false;
  }
  const Requester& caller = *origin_.caller;
  const Intent intent = IntentOf(request_, *labels_.operation);
  if (const absl::Status allowed = caller.Authorize(intent); !allowed.ok()) {
    Fail(allowed);
    return false;
  }
  if (!intent.stored_key) return ReadOrQueue(slice_end);
  if (auto cached = caller.FindCached(*intent.stored_key, intent.operation)) {
    return TakeStoredKeys(*std::move(cached), slice_end);
  }
  WaitForStoredKeys(*intent.stored_key, intent.operation);
  return false;
}

void Item::WaitForStoredKeys(KeyName key, Operation operation) {
  if (absl::Status parked = origin_.ticket->Park(); !parked.ok()) return Fail(parked);
  const auto wanted = [this] { return !cancellation->ReasonToDrop(Clock::now()); };
  // The call may end, and drop its caller, before Find returns.
  const std::shared_ptr<const Requester> held = origin_.caller;
  held->Find(key, operation, wanted, [this](absl::StatusOr<UsableKeys> keys) {
    origin_.ticket->Unpark();
    if (const std::optional<DropReason> reason = cancellation->ReasonToDrop(Clock::now())) {
      Dropped(*reason);
    } else if (TakeStoredKeys(std::move(keys), {})) {
      Submit();
    }
  });
}

bool Item::TakeStoredKeys(absl::StatusOr<UsableKeys> keys, SliceEnd slice_end) {
  if (!keys.ok()) {
    Fail(keys.status());
    return false;
  }
  stored_ = *std::move(keys);
  const absl::Status offered =
      capabilities()
          .ReadCurve(static_cast<int>(stored_key()->public_key->curve()), "stored_key")
          .status();
  if (!offered.ok()) Fail(offered);
  return offered.ok() && ReadOrQueue(slice_end);
}

bool Item::ReadOrQueue(SliceEnd slice_end) {
  if (slice_end ? Clock::now() < *slice_end : !HasSlowKey(request_)) return Read();
  origin_.services->scheduler.Submit(slow_read_, priority);
  return false;
}

void Item::SlowRead::Run() {
  if (const std::optional<DropReason> reason = item_.cancellation->ReasonToDrop(Clock::now())) {
    item_.Dropped(*reason);
  } else if (item_.Read()) {
    item_.Submit();
  }
}

bool Item::Read() {
  const absl::Status status =
      VisitRequest(request_, [this](const auto& request) { return ReadRequest(request); });
  if (!status.ok()) Fail(status);
  return status.ok();
}

void Item::Submit() {
  Job* const jobs[] = {this};
  origin_.services->scheduler.Submit(jobs);
}

absl::Status Item::ReadRequest(const v1::GenerateKeyRequest& request) {
  const absl::StatusOr<Curve> asked = capabilities().ReadCurve(request.curve());
  if (!asked.ok()) return asked.status();
  return ReadSchedule(request.schedule(), *asked, Operation::kGenerateKey);
}

absl::Status Item::ReadRequest(const v1::EcdhRequest& request) {
  const absl::StatusOr<const PrivateKey*> key = ReadOwnKey(request);
  if (!key.ok()) return key.status();
  absl::Status status = ReadSchedule(request.schedule(), (*key)->curve(), Operation::kEcdh);
  if (!status.ok()) return status;
  const absl::StatusOr<PublicKey> peer =
      ReadPublicKey(capabilities(), FromMessage(request.peer_public_key()), "peer_public_key");
  if (!peer.ok()) return peer.status();
  if (peer->curve() != curve) {
    return BadField("peer_public_key", "is on curve " + std::string(Info(peer->curve()).name) +
                                           ", but the private key is on " +
                                           std::string(Info(curve).name));
  }
  EcdhOp& ecdh = op.emplace<EcdhOp>();
  ecdh.key = *key;
  ecdh.peer = &public_key_.emplace(*peer);
  ecdh.cofactor = request.cofactor();
  return absl::OkStatus();
}

absl::Status Item::ReadRequest(const v1::SignRequest& request) {
  const absl::StatusOr<const PrivateKey*> key = ReadOwnKey(request);
  if (!key.ok()) return key.status();
  absl::Status status = ReadSchedule(request.schedule(), (*key)->curve(), Operation::kSign);
  if (!status.ok()) return status;
  SignOp& sign = op.emplace<SignOp>();
  sign.key = *key;
  sign.deterministic = request.deterministic() || curve == Curve::kEd25519;
  sign.low_s = request.has_low_s() ? request.low_s() : curve == Curve::kSecp256k1;
  if (stored_ && sign.deterministic) sign.check_against = WithTable(*stored_key()->public_key);
  return ReadSignatureInputs(request, sign);
}

absl::Status Item::ReadRequest(const v1::VerifyRequest& request) {
  VerifyOp& verify = op.emplace<VerifyOp>();
  if (stored_) {
    verify.key = stored_key()->public_key;
  } else {
    if (!request.has_public_key())
      return BadField("key", "is missing: set public_key or stored_key");
    const absl::StatusOr<PublicKey> key =
        ReadPublicKey(capabilities(), FromMessage(request.public_key()), "public_key");
    if (!key.ok()) return key.status();
    verify.key = &public_key_.emplace(*key);
  }
  absl::Status status = ReadSchedule(request.schedule(), verify.key->curve(), Operation::kVerify);
  if (!status.ok()) return status;
  verify.key = WithTable(*verify.key);
  verify.signature = AsBytes(request.signature());
  verify.require_low_s = request.require_low_s();
  return ReadSignatureInputs(request, verify);
}

template <typename Request>
absl::StatusOr<const PrivateKey*> Item::ReadOwnKey(const Request& request) {
  if (stored_) return stored_key()->private_key;
  if (!request.has_private_key())
    return BadField("key", "is missing: set private_key or stored_key");
  absl::StatusOr<PrivateKey> key =
      ReadPrivateKey(capabilities(), FromMessage(request.private_key()), "private_key");
  if (!key.ok()) return key.status();
  return &private_key_.emplace(*std::move(key));
}

template <typename Request, typename Target>
absl::Status Item::ReadSignatureInputs(const Request& request, Target& target) {
  if (curve == Curve::kEd25519) {
    if (absl::Status plain = CheckEd25519Options(request); !plain.ok()) return plain;
  }
  const absl::StatusOr<Hash> hash = capabilities().ReadHash(request.hash(), curve);
  if (!hash.ok()) return hash.status();
  const absl::StatusOr<SignatureFormat> format = ReadFormat(request.format(), curve);
  if (!format.ok()) return format.status();
  if (request.input_case() == Request::INPUT_NOT_SET) {
    return BadField("input", "is missing: set message or digest");
  }
  if (request.message().size() > kMaxMessageBytes) {
    return BadField("message", "is over the limit of 1 MiB; hash it and send the digest");
  }
  const bool is_digest = request.has_digest();
  target.data = {AsBytes(is_digest ? request.digest() : request.message()), is_digest, *hash};
  target.format = *format;
  bytes_to_hash = request.message().size();
  return absl::OkStatus();
}

absl::Status Item::ReadSchedule(const v1::Schedule& asked, Curve on, Operation what) {
  labels_.curve = curve = on;
  const absl::StatusOr<Schedule> read =
      capabilities().ReadSchedule({asked.mode(), asked.strategy(), asked.threads()}, on, what);
  if (read.ok()) schedule = *read;
  return read.status();
}

const PublicKey* Item::WithTable(const PublicKey& key) {
  if (schedule.strategy) return &key;  // A pinned strategy runs as asked.
  const Services& services = *origin_.services;
  KeyTables::Found found = services.tables.Use(origin_.caller->identity(), key, origin_.arrival);
  if (found.build != nullptr) services.scheduler.Submit(*found.build, Priority::kBulk);
  return found.tabulated ? &public_key_.emplace(*std::move(found.tabulated)) : &key;
}

}  // namespace ecsm::server
