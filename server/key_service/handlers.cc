#include "key_service/handlers.h"

#include "absl/time/clock.h"
#include "key_formats/key_name.h"
#include "key_service/key_message.h"
#include "service/sent_key.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr uint32_t kDefaultPageSize = 100;
constexpr uint32_t kMaxPageSize = 1000;

absl::Status Require(const Caller& who, Action action, const std::string& name) {
  ECSM_RETURN_IF_ERROR(CheckKeyName("name", name));
  return who.Require(action, name);
}

absl::StatusOr<Purpose> ReadPurpose(int number, Curve curve) {
  if (number != v1::KEY_PURPOSE_SIGN && number != v1::KEY_PURPOSE_ECDH) {
    return BadField("purpose", "must be KEY_PURPOSE_SIGN or KEY_PURPOSE_ECDH");
  }
  if (static_cast<int>(curve) == v1::CURVE_X25519 && number == v1::KEY_PURPOSE_SIGN) {
    return BadField("purpose", "is signing, which X25519 cannot do; use Ed25519");
  }
  if (static_cast<int>(curve) == v1::CURVE_ED25519 && number == v1::KEY_PURPOSE_ECDH) {
    return BadField("purpose", "is ECDH, which Ed25519 cannot do; use X25519");
  }
  return static_cast<Purpose>(number);
}

int64_t UnixNow() { return absl::ToUnixSeconds(absl::Now()); }

}  // namespace

absl::StatusOr<KeyPair> KeyHandlers::Generate(Curve curve) const {
  GenerateKeyOp op;
  capabilities_.engine().Run(curve, op);
  if (!op.status.ok()) return absl::InternalError(Absl(op.status.cause));
  return KeyPair{std::move(op.private_key).value(), op.public_key.value()};
}

template <typename Request>
absl::Status KeyHandlers::Add(const Caller& who, Action action, const Request& request,
                              absl::FunctionRef<absl::StatusOr<KeyPair>()> make_pair,
                              v1::Key& added) const {
  const std::string& name = request.name();
  ECSM_RETURN_IF_ERROR(Require(who, action, name));
  if (request.publish()) ECSM_RETURN_IF_ERROR(who.Require(Action::kPublish, name));
  ECSM_ASSIGN_OR_RETURN(KeyPair pair, make_pair());
  ECSM_ASSIGN_OR_RETURN(const Purpose purpose,
                        ReadPurpose(request.purpose(), pair.public_key.curve()));

  const absl::StatusOr<StoredKey> key = keyring_.Update(name, [&](StoredKey& unused) {
    ECSM_RETURN_IF_ERROR(unused.Create(purpose, std::move(pair), UnixNow()));
    return unused.SetPublished(request.publish());
  });
  who.Record("change", Name(action), name, key.ok() ? key->primary : 0, key.status());
  if (request.publish()) who.Record("change", "publish", name, 0, key.status());
  if (key.ok()) Describe(*key, added);
  return key.status();
}

absl::Status KeyHandlers::Update(const std::string& name, v1::Key* changed,
                                 absl::FunctionRef<absl::Status(StoredKey&)> change) const {
  const absl::StatusOr<StoredKey> key = keyring_.Update(
      name, [&](StoredKey& stored) { return stored.exists() ? change(stored) : NoSuchKey(name); });
  if (key.ok() && changed != nullptr) Describe(*key, *changed);
  return key.status();
}

template <typename Request>
absl::Status KeyHandlers::ChangeState(const Caller& who, Action action, const Request& request,
                                      absl::Status (StoredKey::*change)(uint32_t),
                                      v1::Key* changed) const {
  ECSM_RETURN_IF_ERROR(Require(who, action, request.name()));
  absl::Status status = Update(request.name(), changed,
                               [&](StoredKey& key) { return (key.*change)(request.version()); });
  const bool promoted = status.ok() && action == Action::kPromote;
  who.Record("change", Name(action), request.name(),
             promoted ? changed->primary_version() : request.version(), status);
  return status;
}

absl::Status KeyHandlers::SetPublished(const Caller& who, const std::string& name, bool publish,
                                       v1::Key& changed) const {
  ECSM_RETURN_IF_ERROR(Require(who, Action::kPublish, name));
  absl::Status status =
      Update(name, &changed, [publish](StoredKey& key) { return key.SetPublished(publish); });
  who.Record("change", publish ? "publish" : "unpublish", name, 0, status);
  return status;
}

absl::Status KeyHandlers::CreateKey(const Caller& who, const v1::CreateKeyRequest& request,
                                    v1::CreateKeyResponse& response) const {
  const auto generate = [&]() -> absl::StatusOr<KeyPair> {
    ECSM_ASSIGN_OR_RETURN(const Curve curve, capabilities_.ReadCurve(request.curve()));
    return Generate(curve);
  };
  return Add(who, Action::kCreate, request, generate, *response.mutable_key());
}

absl::Status KeyHandlers::ImportKey(const Caller& who, const v1::ImportKeyRequest& request,
                                    v1::ImportKeyResponse& response) const {
  const auto read = [&]() -> absl::StatusOr<KeyPair> {
    ECSM_ASSIGN_OR_RETURN(
        PrivateKey key,
        ReadPrivateKey(capabilities_, FromMessage(request.private_key()), "private_key"));
    const Result<PublicKey> derived = capabilities_.engine().DerivePublicKey(key);
    if (!derived) return absl::InternalError(Absl(derived.error().cause));
    return KeyPair{std::move(key), *derived};
  };
  return Add(who, Action::kImport, request, read, *response.mutable_key());
}

absl::Status KeyHandlers::GetKey(const Caller& who, const v1::GetKeyRequest& request,
                                 v1::GetKeyResponse& response) const {
  ECSM_RETURN_IF_ERROR(Require(who, Action::kGet, request.name()));
  absl::StatusOr<SharedKey> key = keyring_.Get(request.name());
  if (absl::IsUnavailable(key.status())) {
    if (SharedKey cached = keyring_.FindCached(request.name(), 0)) key = std::move(cached);
  }
  if (key.ok()) Describe(**key, *response.mutable_key());
  return key.status();
}

absl::Status KeyHandlers::ListKeys(const Caller& who, const v1::ListKeysRequest& request,
                                   v1::ListKeysResponse& response) const {
  if (!IsKeyNamePrefix(request.prefix())) {
    return BadField("prefix", "is not how any key's name can start; it takes no wildcards");
  }
  std::vector<NameRange> ranges;
  for (const KeyPattern& pattern : who.identity().Listable(request.prefix())) {
    ranges.push_back(pattern.is_prefix ? NameRange::WithPrefix(pattern.text)
                                       : NameRange::Only(pattern.text));
  }
  if (ranges.empty()) return who.Deny(Action::kList, request.prefix() + "*");
  if (!IsKeyNamePrefix(request.page_token())) {
    return BadField("page_token", "is not the next_page_token of an earlier page");
  }

  const uint32_t size =
      request.page_size() == 0 ? kDefaultPageSize : std::min(request.page_size(), kMaxPageSize);
  ECSM_ASSIGN_OR_RETURN(const KeyPage page,
                        keyring_.List(std::move(ranges), request.page_token(), size));
  for (const StoredKey& key : page.keys) Describe(key, *response.add_keys());
  for (const std::string& name : page.unreadable) response.add_unreadable(name);
  response.set_next_page_token(page.continue_after);
  return absl::OkStatus();
}

absl::Status KeyHandlers::RotateKey(const Caller& who, const v1::RotateKeyRequest& request,
                                    v1::RotateKeyResponse& response) const {
  const std::string& name = request.name();
  ECSM_RETURN_IF_ERROR(Require(who, Action::kRotate, name));
  if (request.promote()) ECSM_RETURN_IF_ERROR(who.Require(Action::kPromote, name));
  absl::Status status = Update(name, response.mutable_key(), [&](StoredKey& key) -> absl::Status {
    ECSM_RETURN_IF_ERROR(capabilities_.ReadCurve(static_cast<int>(key.curve), "key").status());
    ECSM_ASSIGN_OR_RETURN(KeyPair pair, Generate(key.curve));
    ECSM_RETURN_IF_ERROR(key.AddVersion(std::move(pair), UnixNow()));
    response.set_version(key.last_number);
    return request.promote() ? key.Promote(key.last_number) : absl::OkStatus();
  });
  who.Record("change", "rotate", name, response.version(), status);
  if (request.promote()) who.Record("change", "promote", name, response.version(), status);
  return status;
}

absl::Status KeyHandlers::PromoteKey(const Caller& who, const v1::PromoteKeyRequest& request,
                                     v1::PromoteKeyResponse& response) const {
  return ChangeState(who, Action::kPromote, request, &StoredKey::Promote, response.mutable_key());
}

absl::Status KeyHandlers::DisableKey(const Caller& who, const v1::DisableKeyRequest& request,
                                     v1::DisableKeyResponse& response) const {
  return ChangeState(who, Action::kDisable, request, &StoredKey::Disable, response.mutable_key());
}

absl::Status KeyHandlers::EnableKey(const Caller& who, const v1::EnableKeyRequest& request,
                                    v1::EnableKeyResponse& response) const {
  return ChangeState(who, Action::kEnable, request, &StoredKey::Enable, response.mutable_key());
}

absl::Status KeyHandlers::DeleteKey(const Caller& who, const v1::DeleteKeyRequest& request,
                                    v1::DeleteKeyResponse& /*response*/) const {
  return ChangeState(who, Action::kDelete, request, &StoredKey::Delete, nullptr);
}

absl::Status KeyHandlers::PublishKey(const Caller& who, const v1::PublishKeyRequest& request,
                                     v1::PublishKeyResponse& response) const {
  return SetPublished(who, request.name(), true, *response.mutable_key());
}

absl::Status KeyHandlers::UnpublishKey(const Caller& who, const v1::UnpublishKeyRequest& request,
                                       v1::UnpublishKeyResponse& response) const {
  return SetPublished(who, request.name(), false, *response.mutable_key());
}

}  // namespace ecsm::server
