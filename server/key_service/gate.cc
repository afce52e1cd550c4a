#include "key_service/gate.h"

#include <grpcpp/server_context.h>

#include "access/token.h"
#include "key_formats/key_name.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

Action ActionOf(Operation operation) {
  if (operation == Operation::kSign) return Action::kSign;
  if (operation == Operation::kVerify) return Action::kVerify;
  return operation == Operation::kEcdh ? Action::kEcdh : Action::kGenerateKey;
}

absl::Status Permit(const Caller& principal, const Intent& intent) {
  if (intent.pins_strategy) ECSM_RETURN_IF_ERROR(principal.Require(Action::kPinStrategy));
  if (!intent.stored_key) return principal.Require(ActionOf(intent.operation));
  ECSM_RETURN_IF_ERROR(CheckKeyName("stored_key.name", intent.stored_key->name));
  return principal.Require(ActionOf(intent.operation), intent.stored_key->name);
}

absl::StatusOr<UsableKeys> VersionsFor(SharedKey key, uint32_t number, Operation operation) {
  const Purpose purpose = operation == Operation::kEcdh ? Purpose::kEcdh : Purpose::kSign;
  ECSM_ASSIGN_OR_RETURN(const auto versions,
                        key->Select(purpose, number, operation == Operation::kVerify));
  struct Held {
    SharedKey key;
    UsableKeyList usable;
  };
  auto held = std::make_shared<Held>();
  held->key = std::move(key);
  for (const KeyVersion* version : versions) {
    held->usable.push_back(
        {version->number, &version->pair.private_key, &version->pair.public_key});
  }
  const UsableKeyList* usable = &held->usable;
  return UsableKeys(std::move(held), usable);
}

}  // namespace

class KeyGate::KnownRequester final : public Requester {
 public:
  KnownRequester(const KeyGate& gate, Credential credential, uint64_t generation, Caller principal)
      : gate_(gate),
        credential_(std::move(credential)),
        generation_(generation),
        principal_(std::move(principal)) {}

  absl::Status Authorize(const Intent& intent) const override {
    if (PolicyIsUnchanged()) return Permit(principal_, intent);
    ECSM_ASSIGN_OR_RETURN(const Caller now, gate_.Identify(credential_));
    return Permit(now, intent);
  }

  bool MaySeeTimings() const override {
    if (PolicyIsUnchanged()) return principal_.identity().May(Action::kSeeExecution);
    const absl::StatusOr<SharedIdentity> now = gate_.LookUp(credential_);
    return now.ok() && (*now)->May(Action::kSeeExecution);
  }

  std::string_view identity() const override { return principal_.identity().name; }

  std::optional<absl::StatusOr<UsableKeys>> FindCached(KeyName key,
                                                       Operation operation) const override {
    SharedKey cached = gate_.keyring_.FindCached(key.name, key.version);
    if (!cached) return std::nullopt;
    absl::StatusOr<UsableKeys> keys = VersionsFor(std::move(cached), key.version, operation);
    // Only the store can refuse: another server may just have enabled the key, or made it anew.
    if (!keys.ok()) return std::nullopt;
    RecordUse(key, operation, keys);
    return keys;
  }

  void Find(KeyName key, Operation operation, std::function<bool()> wanted,
            std::function<void(absl::StatusOr<UsableKeys>)> done) const override {
    gate_.keyring_.Load(
        key.name, std::move(wanted),
        [this, key, operation, done = std::move(done)](const absl::StatusOr<SharedKey>& loaded) {
          absl::StatusOr<UsableKeys> keys =
              loaded.ok() ? VersionsFor(*loaded, key.version, operation) : loaded.status();
          RecordUse(key, operation, keys);
          done(std::move(keys));  // This caller may be gone afterwards.
        });
  }

 private:
  bool PolicyIsUnchanged() const { return gate_.policy_generation() == generation_; }

  void RecordUse(KeyName key, Operation operation, const absl::StatusOr<UsableKeys>& keys) const {
    if (!gate_.options_.audit_key_use) return;
    const bool is_one_version = keys.ok() && (*keys)->size() == 1;
    principal_.Record("use", Name(operation), key.name,
                      is_one_version ? (*keys)->front().version : key.version, keys.status());
  }

  const KeyGate& gate_;
  const Credential credential_;
  const uint64_t generation_;  // Of the policy that gave principal_, or of an older one.
  const Caller principal_;
};

KeyGate::KeyGate(Keyring& keyring, AuditLog& audit, Options options)
    : keyring_(keyring),
      audit_(audit),
      options_(options),
      anonymous_(std::make_shared<const Identity>(Identity::Unrestricted("anonymous"))) {
  if (options_.policy == nullptr && !options_.audit_key_use) {
    anyone_ = std::make_shared<KnownRequester>(*this, Credential(), policy_generation(),
                                               Caller(anonymous_, "", audit_));
  }
}

absl::StatusOr<std::shared_ptr<const Requester>> KeyGate::Authenticate(
    const grpc::ServerContext& context) const {
  if (anyone_) return anyone_;
  const uint64_t generation = policy_generation();
  Credential credential = ReadCredential(context);
  ECSM_ASSIGN_OR_RETURN(Caller principal, Identify(credential));
  return std::make_shared<const KnownRequester>(*this, std::move(credential), generation,
                                                std::move(principal));
}

absl::StatusOr<Caller> KeyGate::Identify(const grpc::ServerContext& context) const {
  return Identify(ReadCredential(context));
}

KeyGate::Credential KeyGate::ReadCredential(const grpc::ServerContext& context) const {
  Credential credential = {context.peer(), std::nullopt, {}};
  const auto [first, last] = context.client_metadata().equal_range("authorization");
  if (options_.policy != nullptr && first != last) {
    const auto token = BearerToken({first->second.data(), first->second.size()});
    credential.token_hash = token && std::next(first) == last ? HashToken(*token) : "";
  } else if (options_.mutual_tls) {
    // The certificate's alternative names or, if it has none, its common name.
    for (const grpc::string_ref& name : context.auth_context()->GetPeerIdentity()) {
      credential.certificate_names.emplace_back(name.data(), name.size());
    }
  }
  return credential;
}

absl::StatusOr<SharedIdentity> KeyGate::LookUp(const Credential& credential) const {
  const std::vector<std::string>& names = credential.certificate_names;
  if (options_.policy == nullptr) {
    if (names.empty()) return anonymous_;
    return std::make_shared<const Identity>(Identity::Unrestricted(names.front()));
  }
  if (credential.token_hash == "") {
    return absl::UnauthenticatedError("send one `authorization` header, as \"Bearer TOKEN\"");
  }
  const std::shared_ptr<const AccessPolicy> policy = options_.policy->current();
  if (credential.token_hash) return policy->ForTokenHash(*credential.token_hash);
  if (!names.empty()) return policy->ForCertificate(names);
  return absl::UnauthenticatedError("this server needs a bearer token or a client certificate");
}

absl::StatusOr<Caller> KeyGate::Identify(const Credential& credential) const {
  absl::StatusOr<SharedIdentity> identity = LookUp(credential);
  if (identity.ok()) return Caller(*std::move(identity), credential.peer, audit_);
  audit_.Record({.event = "denied", .peer = credential.peer, .outcome = identity.status()});
  return identity.status();
}

uint64_t KeyGate::policy_generation() const {
  return options_.policy != nullptr ? options_.policy->generation() : 0;
}

}  // namespace ecsm::server
