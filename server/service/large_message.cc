#include "service/large_message.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "key_formats/key_name.h"
#include "service/sent_key.h"
#include "support/refusal.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

// A worker hashes this much, in some tenths of a millisecond, before others get their turn.
constexpr size_t kHashedInATurn = 192 << 10;

absl::Status OverLargeLimit(std::string_view field) {
  return BadField(field, "is over the limit of 4 GiB");
}

absl::Status RequireEd25519(Curve curve, std::string_view field) {
  if (curve == Curve::kEd25519) return absl::OkStatus();
  return BadField(field, absl::StrCat("is on ", Absl(Info(curve).name),
                                      ", but this call is for Ed25519; with ECDSA, hash the "
                                      "message and send its digest to Sign or Verify"));
}

}  // namespace

LargeMessage::LargeMessage(const Service& service, Call& call, Operation operation)
    : service_(service), call_(call), caller_(call.caller), operation_(operation) {}

absl::Status LargeMessage::Admit() {
  call_.priority = Priority::kBulk;
  absl::Status room =
      service_.Admit(call_, {.operations = 1, .bytes = 2 * kMaxMessageBytes, .streams = 1});
  if (!room.ok()) service_.CountRefused(operation_, call_.arrival, room);
  return room;
}

void LargeMessage::TakeStep() {
  step_.reset();
  key_found_ = false;
  step_arrival_ = Clock::now();
  service_.Queue(call_, *this);
}

// A step takes several turns if it waits for the store, or has much to hash.
void LargeMessage::Run() {
  if (const std::optional<DropReason> reason = call_.cancellation.ReasonToDrop(Clock::now())) {
    service_.parts().metrics.Dropped(*reason);
    return Finish(reason == DropReason::kExpired
                      ? absl::DeadlineExceededError("the deadline passed before the message ended")
                      : absl::CancelledError("the call was cancelled before the message ended"));
  }
  absl::Status allowed = step_ ? absl::OkStatus() : Accept();
  if (allowed.ok()) allowed = Authorize();
  if (!allowed.ok()) return Finish(allowed);
  if (key_name_ && !key_found_ && !FindStoredKey()) return;

  if (std::holds_alternative<End>(*step_)) return Finish(Conclude());
  if (const Start* start = std::get_if<Start>(&*step_)) {
    const absl::Status started = StartHashes(*start);
    return started.ok() ? WantsStep() : Finish(started);
  }
  auto& chunk = std::get<Chunk>(*step_);
  HashSlice(chunk);
  chunk.bytes.empty() ? WantsStep() : service_.Queue(call_, *this);
}

// Checks the step's place in the call, and its size. Nothing here depends on a key.
absl::Status LargeMessage::Accept() {
  ECSM_ASSIGN_OR_RETURN(step_, ReadStep());
  if (std::holds_alternative<Start>(*step_) == std::exchange(started_, true)) {
    return BadField("start", "must be the first request, and only that");
  }
  return std::visit([this](const auto& step) { return Accept(step); }, *step_);
}

absl::Status LargeMessage::Accept(const Start& start) {
  if (start.message_bytes > kMaxLargeMessageBytes) return OverLargeLimit("message_bytes");
  declared_bytes_ = start.message_bytes;
  if (const KeyRef* ref = std::get_if<KeyRef>(&start.key)) {
    ECSM_RETURN_IF_ERROR(CheckKeyName("stored_key.name", ref->name));
    key_name_ = ref->name;
    key_version_ = ref->version;
  }
  return absl::OkStatus();
}

absl::Status LargeMessage::Accept(const Chunk& chunk) {
  const std::string_view field = operation_ == Operation::kVerify ? "chunk"
                                 : chunk.second_pass              ? "second_pass"
                                                                  : "first_pass";
  const size_t size = chunk.bytes.size();
  if (size > kMaxMessageBytes) return BadField(field, "is over the limit of 1 MiB for a chunk");
  if (chunk.second_pass) {
    second_pass_bytes_ = second_pass_bytes_.value_or(0) + size;
    if (second_pass_bytes_ > first_pass_bytes_) return BadField(field, "is longer than the first");
    return absl::OkStatus();
  }
  if (second_pass_bytes_) return BadField(field, "comes after the second pass has begun");
  first_pass_bytes_ += size;
  if (first_pass_bytes_ > kMaxLargeMessageBytes) return OverLargeLimit("message");
  if (declared_bytes_ && first_pass_bytes_ > *declared_bytes_) {
    return BadField("message", "is longer than message_bytes says");
  }
  return absl::OkStatus();
}

absl::Status LargeMessage::Accept(End /*end*/) {
  if (declared_bytes_ > first_pass_bytes_) {
    return BadField("message", "is shorter than message_bytes says");
  }
  if (operation_ == Operation::kSign && second_pass_bytes_.value_or(0) < first_pass_bytes_) {
    return BadField("second_pass", "is shorter than the first; send the whole message twice");
  }
  return absl::OkStatus();
}

absl::Status LargeMessage::Authorize() {
  ECSM_RETURN_IF_ERROR(service_.Reauthenticate(caller_, Clock::now()));
  const Action action = operation_ == Operation::kSign ? Action::kSign : Action::kVerify;
  return key_name_ ? caller_.Require(action, *key_name_) : caller_.Require(action);
}

// False if the store has to be asked, which leads to another turn or to the end of the call.
bool LargeMessage::FindStoredKey() {
  Keyring& keyring = service_.parts().keyring;
  // Only the store can refuse: another server may just have enabled the key.
  SharedKey cached = keyring.FindCached(*key_name_, key_version_);
  key_found_ = cached && Select(std::move(cached)).ok();
  if (key_found_) return true;

  if (const absl::Status parked = call_.room.Park(); !parked.ok()) {
    Finish(parked);
    return false;
  }
  const auto loaded = [this](const absl::StatusOr<SharedKey>& key) {
    call_.room.Unpark();
    const absl::Status found = key.ok() ? Select(*key) : key.status();
    key_found_ = found.ok();
    if (found.ok() || !call_.Wanted()) return service_.Queue(call_, *this);
    RecordUse(found);
    Finish(found);
  };
  keyring.Load(*key_name_, [this] { return call_.Wanted(); }, loaded);
  return false;
}

absl::Status LargeMessage::Select(SharedKey key) {
  ECSM_ASSIGN_OR_RETURN(
      usable_, key->Select(Purpose::kSign, key_version_, operation_ == Operation::kVerify));
  latest_ = std::move(key);
  return absl::OkStatus();
}

void LargeMessage::RecordUse(const absl::Status& look_up) const {
  const bool is_one_version = look_up.ok() && usable_.size() == 1;
  service_.parts().uses.LookedUp(caller_, operation_,
                                 {*key_name_, is_one_version ? usable_[0]->number : key_version_},
                                 look_up);
}

absl::Status LargeMessage::StartHashes(const Start& start) {
  const Capabilities& capabilities = service_.capabilities();
  const auto sign = [&](const PrivateKey& key, const PublicKey* half) {
    Result<Ed25519Signer> signer = Ed25519Signer::Start(capabilities.engine(), key, half);
    if (!signer) return Refusal(signer.error());
    signer_ = *std::move(signer);
    return absl::OkStatus();
  };
  const auto verify = [&](const PublicKey& key, uint32_t version) {
    auto verifier = Ed25519Verifier::Start(capabilities.engine(), key, AsBytes(start.signature));
    if (!verifier) return Refusal(verifier.error());
    claims_.push_back({version, *std::move(verifier)});
    return absl::OkStatus();
  };

  if (key_name_) {
    stored_ = latest_;
    RecordUse(absl::OkStatus());
    ECSM_RETURN_IF_ERROR(RequireEd25519(stored_->curve, "stored_key"));
    if (operation_ == Operation::kSign) {
      key_version_ = usable_[0]->number;
      return sign(*usable_[0]->pair.private_key, &usable_[0]->pair.public_key);
    }
    for (const KeyVersion* version : usable_) {
      ECSM_RETURN_IF_ERROR(verify(version->pair.public_key, version->number));
    }
    return absl::OkStatus();
  }

  const char* field = operation_ == Operation::kSign ? "private_key" : "public_key";
  const SentKey* sent = std::get_if<SentKey>(&start.key);
  if (sent == nullptr) {
    return BadField("key", absl::StrCat("is missing: set ", field, " or stored_key"));
  }
  if (operation_ == Operation::kSign) {
    ECSM_ASSIGN_OR_RETURN(private_key_, ReadPrivateKey(capabilities, *sent, field));
    ECSM_RETURN_IF_ERROR(RequireEd25519(private_key_->curve(), field));
    return sign(*private_key_, nullptr);
  }
  ECSM_ASSIGN_OR_RETURN(public_key_, ReadPublicKey(capabilities, *sent, field));
  ECSM_RETURN_IF_ERROR(RequireEd25519(public_key_->curve(), field));
  return verify(*public_key_, 0);
}

// Removes what it has hashed from the chunk.
void LargeMessage::HashSlice(Chunk& chunk) {
  const size_t hashes = !signer_ ? claims_.size() : chunk.second_pass ? 3 : 1;
  const ByteView slice = AsBytes(chunk.bytes.substr(0, kHashedInATurn / hashes));
  chunk.bytes.remove_prefix(slice.size());
  for (Claim& claim : claims_) claim.verifier.Add(slice);
  if (signer_) chunk.second_pass ? signer_->SecondPass(slice) : signer_->FirstPass(slice);
}

absl::StatusOr<LargeMessage::Conclusion> LargeMessage::Conclude() {
  if (signer_) {
    const Result<Ed25519Signer::Signature> signature = signer_->Finish();
    if (!signature) return Refusal(signature.error());
    return Conclusion{.signature = *signature, .key_version = key_version_};
  }
  Ed25519Verifier::Verdict verdict = {false, "the key's versions were disabled during the call"};
  for (const Claim& claim : claims_) {
    if (key_name_ && std::ranges::count(usable_, claim.version, &KeyVersion::number) == 0) continue;
    verdict = claim.verifier.Finish();
    if (verdict.valid) return Conclusion{.verdict = verdict, .key_version = claim.version};
  }
  return Conclusion{.verdict = verdict};
}

absl::Status LargeMessage::Refusal(const Status& error) const {
  if (error.ok()) return absl::OkStatus();
  if (error.code == Status::Code::kInvalidArgument) return BadField(error.field, error.cause);
  service_.parts().metrics.FaultDetected();
  spdlog::error("withheld the result of {} on a large Ed25519 message: {}", Name(operation_),
                error.cause);
  return absl::InternalError(Absl(error.cause));
}

// Its time is counted from its last request, since the sender sets the pace of the others.
void LargeMessage::Finish(const absl::StatusOr<Conclusion>& conclusion) {
  signer_.reset();
  private_key_.reset();
  Metrics& metrics = service_.parts().metrics;
  const OperationLabels labels = {operation_, Curve::kEd25519};
  if (conclusion.ok()) {
    const Execution execution = {
        .mode = Mode::kThroughput, .start = step_arrival_, .end = Clock::now()};
    metrics.Answered(labels, execution, step_arrival_, absl::StatusCode::kOk);
    if (key_name_) {
      const uint32_t used =
          conclusion->key_version != 0 ? conclusion->key_version : usable_[0]->number;
      service_.parts().uses.Used(caller_, operation_, {*key_name_, used});
    }
  } else {
    metrics.Failed(labels, step_arrival_, conclusion.status().code());
  }
  Finished(conclusion);
}

}  // namespace ecsm::server
