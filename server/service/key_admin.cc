#include "service/key_admin.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "key_formats/key_name.h"
#include "service/sent_key.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr int kReadThreads = 2;
constexpr int kChangeThreads = 1;  // The store takes one writer at a time.
constexpr uint32_t kDefaultPageSize = 100;
constexpr uint32_t kMaxPageSize = 1000;

absl::Status Require(const Caller& caller, Action action, const std::string& name) {
  ECSM_RETURN_IF_ERROR(CheckKeyName("name", name));
  return caller.Require(action, name);
}

absl::StatusOr<Purpose> ReadPurpose(int number, Curve curve) {
  if (number != static_cast<int>(Purpose::kSign) && number != static_cast<int>(Purpose::kEcdh)) {
    return BadField("purpose", "must be KEY_PURPOSE_SIGN or KEY_PURPOSE_ECDH");
  }
  const auto purpose = static_cast<Purpose>(number);
  if (curve == Curve::kX25519 && purpose == Purpose::kSign) {
    return BadField("purpose", "is signing, which X25519 cannot do; use Ed25519");
  }
  if (curve == Curve::kEd25519 && purpose == Purpose::kEcdh) {
    return BadField("purpose", "is ECDH, which Ed25519 cannot do; use X25519");
  }
  return purpose;
}

absl::StatusOr<KeyPair> Generate(const Engine& engine, Curve curve) {
  GenerateKeyOp op;
  engine.Run(curve, op);
  if (!op.status.ok()) return absl::InternalError(Absl(op.status.cause));
  return KeyPair{std::move(op.private_key).value(), op.public_key.value()};
}

absl::StatusOr<uint32_t> Add(StoredKey& key, KeyPair pair, int purpose_number, bool publish) {
  ECSM_ASSIGN_OR_RETURN(const Purpose purpose,
                        ReadPurpose(purpose_number, pair.public_key.curve()));
  ECSM_RETURN_IF_ERROR(key.Create(purpose, std::move(pair), absl::ToUnixSeconds(absl::Now())));
  ECSM_RETURN_IF_ERROR(key.SetPublished(publish));
  return key.primary;
}

absl::StatusOr<std::vector<NameRange>> ListableRanges(const Caller& caller,
                                                      const std::string& prefix) {
  if (!IsKeyNamePrefix(prefix)) {
    return BadField("prefix", "is not how any key's name can start; it takes no wildcards");
  }
  std::vector<NameRange> ranges;
  for (const KeyPattern& pattern : caller.identity().Listable(prefix)) {
    ranges.push_back(pattern.is_prefix ? NameRange::WithPrefix(pattern.text)
                                       : NameRange::Only(pattern.text));
  }
  if (ranges.empty()) return caller.Deny(Action::kList, prefix + "*");
  return ranges;
}

size_t PageSize(const PageRequest& request) {
  return request.page_size == 0 ? kDefaultPageSize : std::min(request.page_size, kMaxPageSize);
}

}  // namespace

struct KeyAdmin::Step {
  Action permission;
  std::string_view operation = Name(permission);
};

KeyAdmin::KeyAdmin(const Capabilities& capabilities, Keyring& keyring,
                   std::function<void()> flush_audit)
    : capabilities_(capabilities),
      keyring_(keyring),
      flush_audit_(std::move(flush_audit)),
      reads_(kReadThreads),
      changes_(kChangeThreads) {}

template <typename Result>
void KeyAdmin::Post(FairQueue& queue, const std::string& line, Wanted wanted, Done<Result> done,
                    std::function<absl::StatusOr<Result>()> work) {
  const bool queued = queue.Post(line, [wanted = std::move(wanted), done, work = std::move(work)] {
    if (wanted()) return done(work());
    done(absl::DeadlineExceededError("the call ended while it waited for the key store"));
  });
  if (!queued) done(absl::ResourceExhaustedError("too many calls are waiting for the key store"));
}

void KeyAdmin::GetKey(const Caller& caller, std::string name, Wanted wanted, Done<SharedKey> done) {
  if (absl::Status status = Require(caller, Action::kGet, name); !status.ok()) return done(status);
  Post<SharedKey>(reads_, caller.identity().name, std::move(wanted), std::move(done),
                  [this, name = std::move(name)] {
                    absl::StatusOr<SharedKey> key = keyring_.Get(name);
                    if (!absl::IsUnavailable(key.status())) return key;
                    if (SharedKey cached = keyring_.FindCached(name, 0)) key = std::move(cached);
                    return key;
                  });
}

void KeyAdmin::ListKeys(const Caller& caller, PageRequest request, Wanted wanted,
                        Done<KeyPage> done) {
  absl::StatusOr<std::vector<NameRange>> ranges = ListableRanges(caller, request.prefix);
  if (!ranges.ok()) return done(ranges.status());
  if (!IsKeyNamePrefix(request.page_token)) {
    return done(BadField("page_token", "is not the next_page_token of an earlier page"));
  }
  Post<KeyPage>(reads_, caller.identity().name, std::move(wanted), std::move(done),
                [this, ranges = *std::move(ranges), request = std::move(request)] {
                  return keyring_.List(ranges, request.page_token, PageSize(request));
                });
}

void KeyAdmin::Change(const Caller& caller, ChangeKeyRequest request, std::vector<Step> steps,
                      Edit edit, Wanted wanted, Done<ChangedKey> done) {
  for (const Step& step : steps) {
    const absl::Status allowed = Require(caller, step.permission, request.name);
    if (!allowed.ok()) return done(allowed);
  }
  const Action action = steps.front().permission;
  // Not even its own identity's other changes stand in the way of a disabling.
  const std::string line = (action == Action::kDisable ? "!" : " ") + caller.identity().name;
  Post<ChangedKey>(
      changes_, line, std::move(wanted), std::move(done),
      [=, this]() -> absl::StatusOr<ChangedKey> {
        uint32_t version = request.version;
        absl::StatusOr<StoredKey> key = keyring_.Update(request.name, [&](StoredKey& stored) {
          const bool adds = action == Action::kCreate || action == Action::kImport;
          if (!adds && !stored.exists()) return NoSuchKey(request.name);
          ECSM_ASSIGN_OR_RETURN(version, edit(stored));
          return absl::OkStatus();
        });
        for (const Step& step : steps) {
          caller.Record("change", step.operation, request.name,
                        step.permission == Action::kPublish ? 0 : version, key.status());
        }
        flush_audit_();
        if (!key.ok()) return key.status();
        return ChangedKey{std::make_shared<const StoredKey>(*std::move(key)), version};
      });
}

void KeyAdmin::CreateKey(const Caller& caller, CreateKeyRequest request, Wanted wanted,
                         Done<ChangedKey> done) {
  std::vector<Step> steps = {{Action::kCreate}};
  if (request.publish) steps.push_back({Action::kPublish});
  const auto edit = [this, request](StoredKey& key) -> absl::StatusOr<uint32_t> {
    ECSM_ASSIGN_OR_RETURN(const Curve curve, capabilities_.ReadCurve(request.curve));
    ECSM_ASSIGN_OR_RETURN(KeyPair pair, Generate(capabilities_.engine(), curve));
    return Add(key, std::move(pair), request.purpose, request.publish);
  };
  Change(caller, {request.name}, steps, edit, std::move(wanted), std::move(done));
}

void KeyAdmin::ImportKey(const Caller& caller, ImportKeyRequest request, Wanted wanted,
                         Done<ChangedKey> done) {
  std::vector<Step> steps = {{Action::kImport}};
  if (request.publish) steps.push_back({Action::kPublish});
  const auto edit = [this, request](StoredKey& key) -> absl::StatusOr<uint32_t> {
    ECSM_ASSIGN_OR_RETURN(PrivateKey own,
                          ReadPrivateKey(capabilities_, request.private_key, "private_key"));
    const Result<PublicKey> derived = capabilities_.engine().DerivePublicKey(own);
    if (!derived) return absl::InternalError(Absl(derived.error().cause));
    return Add(key, {std::move(own), *derived}, request.purpose, request.publish);
  };
  Change(caller, {request.name}, steps, edit, std::move(wanted), std::move(done));
}

void KeyAdmin::RotateKey(const Caller& caller, RotateKeyRequest request, Wanted wanted,
                         Done<ChangedKey> done) {
  std::vector<Step> steps = {{Action::kRotate}};
  if (request.promote) steps.push_back({Action::kPromote});
  const auto edit = [this, request](StoredKey& key) -> absl::StatusOr<uint32_t> {
    ECSM_RETURN_IF_ERROR(capabilities_.ReadCurve(static_cast<int>(key.curve), "key").status());
    ECSM_ASSIGN_OR_RETURN(KeyPair pair, Generate(capabilities_.engine(), key.curve));
    ECSM_RETURN_IF_ERROR(key.AddVersion(std::move(pair), absl::ToUnixSeconds(absl::Now())));
    if (request.promote) ECSM_RETURN_IF_ERROR(key.Promote(key.last_number));
    return key.last_number;
  };
  Change(caller, {request.name}, steps, edit, std::move(wanted), std::move(done));
}

void KeyAdmin::ChangeState(const Caller& caller, ChangeKeyRequest request, Action action,
                           absl::Status (StoredKey::*change)(uint32_t), Wanted wanted,
                           Done<ChangedKey> done) {
  const auto edit = [=, version = request.version](StoredKey& key) -> absl::StatusOr<uint32_t> {
    ECSM_RETURN_IF_ERROR((key.*change)(version));
    return action == Action::kPromote ? key.primary : version;
  };
  Change(caller, std::move(request), {{action}}, edit, std::move(wanted), std::move(done));
}

void KeyAdmin::PromoteKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                          Done<ChangedKey> done) {
  ChangeState(caller, std::move(request), Action::kPromote, &StoredKey::Promote, std::move(wanted),
              std::move(done));
}

void KeyAdmin::DisableKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                          Done<ChangedKey> done) {
  ChangeState(caller, std::move(request), Action::kDisable, &StoredKey::Disable, std::move(wanted),
              std::move(done));
}

void KeyAdmin::EnableKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                         Done<ChangedKey> done) {
  ChangeState(caller, std::move(request), Action::kEnable, &StoredKey::Enable, std::move(wanted),
              std::move(done));
}

void KeyAdmin::DeleteKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                         Done<ChangedKey> done) {
  ChangeState(caller, std::move(request), Action::kDelete, &StoredKey::Delete, std::move(wanted),
              std::move(done));
}

void KeyAdmin::PublishKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                          Done<ChangedKey> done) {
  const auto edit = [](StoredKey& key) -> absl::StatusOr<uint32_t> {
    ECSM_RETURN_IF_ERROR(key.SetPublished(true));
    return 0;
  };
  Change(caller, std::move(request), {{Action::kPublish, "publish"}}, edit, std::move(wanted),
         std::move(done));
}

void KeyAdmin::UnpublishKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                            Done<ChangedKey> done) {
  const auto edit = [](StoredKey& key) -> absl::StatusOr<uint32_t> {
    ECSM_RETURN_IF_ERROR(key.SetPublished(false));
    return 0;
  };
  Change(caller, std::move(request), {{Action::kPublish, "unpublish"}}, edit, std::move(wanted),
         std::move(done));
}

}  // namespace ecsm::server
