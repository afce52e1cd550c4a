// An operation's way to the scheduler: its permissions, and its stored key.
#include "service/pending.h"

#include "key_formats/key_name.h"
#include "service/service.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

Action ActionOf(Operation operation) {
  if (operation == Operation::kSign) return Action::kSign;
  if (operation == Operation::kVerify) return Action::kVerify;
  return operation == Operation::kEcdh ? Action::kEcdh : Action::kGenerateKey;
}

bool PinsStrategy(const Request& request) {
  return std::visit(
      [](const auto& asked) {
        if constexpr (requires { asked.schedule; }) return asked.schedule.strategy != 0;
        return false;
      },
      request);
}

}  // namespace

// Operations that come together mostly name one key. It is looked up once, and its holders count
// themselves on a line of their own, so that many cores do not queue for a busy key's counter.
class Pending::KeyFinder {
 public:
  KeyFinder(Keyring& keyring, bool several) : keyring_(keyring), several_(several) {}

  SharedKey FindCached(const KeyRef& ref) {
    if (!several_) return keyring_.FindCached(ref.name, ref.version);
    if (last_ && last_->name == ref.name && last_version_ == ref.version) return last_;
    SharedKey found = keyring_.FindCached(ref.name, ref.version);
    if (!found) return nullptr;
    const StoredKey* key = found.get();
    last_version_ = ref.version;
    return last_ = SharedKey(std::make_shared<const SharedKey>(std::move(found)), key);
  }

 private:
  Keyring& keyring_;
  const bool several_;
  SharedKey last_;
  uint32_t last_version_ = 0;
};

Pending::Jobs Pending::Prepare(const Service& service, std::span<Pending* const> operations,
                               SliceEnd slice_end) {
  KeyFinder finder(service.parts().keyring, operations.size() > 1);
  const Clock::time_point now = Clock::now();
  Jobs ready;
  for (Pending* pending : operations) {
    pending->service_ = &service;
    if (pending->Prepare(finder, now, slice_end) == Fate::kReady) ready.push_back(pending);
  }
  return ready;
}

Pending::Fate Pending::Prepare(KeyFinder& finder, Clock::time_point now, SliceEnd slice_end) {
  priority = call_.priority;
  cancellation = &call_.cancellation;
  share = &call_.caller.account().share;
  labels_.operation = OperationOf(request);
  if (!labels_.operation) return Fail(std::get<absl::Status>(request));
  if (const absl::Status allowed = Authorize(now); !allowed.ok()) return Fail(allowed);

  const KeyRef* ref = key_ref();
  if (ref == nullptr) return ReadOrQueue(slice_end);
  // Only the store can refuse: another server may just have enabled the key, or made it anew.
  if (SharedKey cached = finder.FindCached(*ref); cached && SelectVersions(*cached).ok()) {
    return TakeStoredKey(std::move(cached), slice_end);
  }
  WaitForStoredKey();
  return Fate::kGone;
}

// Nothing else of the request is looked at first, so a denial shows nothing about a key.
absl::Status Pending::Authorize(Clock::time_point now) {
  const Authenticator& authenticator = service_->parts().authenticator;
  if (!authenticator.IsCurrent(call_.caller, now)) {
    ECSM_ASSIGN_OR_RETURN(Caller renewed, authenticator.Renew(call_.caller));
    renewed_caller_ = std::make_unique<Caller>(std::move(renewed));
  }
  if (PinsStrategy(request)) ECSM_RETURN_IF_ERROR(caller().Require(Action::kPinStrategy));
  const Action action = ActionOf(*labels_.operation);
  const KeyRef* ref = key_ref();
  if (ref == nullptr) return caller().Require(action);
  ECSM_RETURN_IF_ERROR(CheckKeyName("stored_key.name", ref->name));
  return caller().Require(action, ref->name);
}

const KeyRef* Pending::key_ref() const {
  return std::visit(
      [](const auto& asked) -> const KeyRef* {
        if constexpr (requires { asked.key; }) return std::get_if<KeyRef>(&asked.key);
        return nullptr;
      },
      request);
}

absl::Status Pending::SelectVersions(const StoredKey& key) {
  const Purpose purpose = labels_.operation == Operation::kEcdh ? Purpose::kEcdh : Purpose::kSign;
  const auto* verifying = std::get_if<VerifyRequest>(&request);
  const bool any_version = verifying != nullptr && !verifying->primary_only;
  ECSM_ASSIGN_OR_RETURN(versions_, key.Select(purpose, key_ref()->version, any_version));
  return absl::OkStatus();
}

void Pending::WaitForStoredKey() {
  if (const absl::Status parked = call_.room.Park(); !parked.ok()) {
    Fail(parked);
    return;
  }
  const auto loaded = [this](const absl::StatusOr<SharedKey>& key) {
    call_.room.Unpark();
    if (const std::optional<DropReason> reason = cancellation->ReasonToDrop(Clock::now())) {
      return Dropped(*reason);
    }
    if (const absl::Status found = key.ok() ? SelectVersions(**key) : key.status(); !found.ok()) {
      RecordUse(found);
      Fail(found);
    } else if (TakeStoredKey(*key, std::nullopt) == Fate::kReady) {
      Submit();
    }
  };
  service_->parts().keyring.Load(key_ref()->name, [this] { return call_.Wanted(); }, loaded);
}

Pending::Fate Pending::TakeStoredKey(SharedKey key, SliceEnd slice_end) {
  stored_ = std::move(key);
  RecordUse(absl::OkStatus());
  absl::Status usable =
      service_->capabilities().ReadCurve(static_cast<int>(stored_->curve), "stored_key").status();
  if (usable.ok()) usable = KeyFound(stored_->curve);
  return usable.ok() ? ReadOrQueue(slice_end) : Fail(usable);
}

void Pending::RecordUse(const absl::Status& look_up) const {
  const KeyRef& ref = *key_ref();
  const bool is_one_version = look_up.ok() && versions_.size() == 1;
  service_->parts().uses.LookedUp(caller(), *labels_.operation,
                                  {ref.name, is_one_version ? version().number : ref.version},
                                  look_up);
}

// A worker reads any key until its slice ends, and another thread only a quick one. Otherwise the
// reading becomes queued work of its own.
Pending::Fate Pending::ReadOrQueue(SliceEnd slice_end) {
  if (slice_end ? Clock::now() < *slice_end : !HasSlowKey()) return ReadNow();
  service_->Queue(call_, slow_read_);
  return Fate::kGone;
}

void Pending::SlowRead::Run() {
  if (const std::optional<DropReason> reason = pending_.cancellation->ReasonToDrop(Clock::now())) {
    pending_.Dropped(*reason);
  } else if (pending_.ReadNow() == Fate::kReady) {
    pending_.Submit();
  }
}

Pending::Fate Pending::ReadNow() {
  const absl::Status read = std::visit([this](const auto& asked) { return Read(asked); }, request);
  return read.ok() ? Fate::kReady : Fail(read);
}

void Pending::Submit() {
  Job* const jobs[] = {this};
  service_->parts().scheduler.Submit(jobs);
}

}  // namespace ecsm::server
