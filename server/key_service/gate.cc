#include "key_service/gate.h"

#include <grpcpp/server_context.h>

#include "access/token.h"
#include "key_formats/key_name.h"
#include "scheduler/job.h"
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
  KnownRequester(const KeyGate& gate, Caller principal)
      : gate_(gate), principal_(std::move(principal)) {}

  absl::Status Authorize(const Intent& intent) const override {
    if (IsCurrent()) return Permit(principal_, intent);
    ECSM_ASSIGN_OR_RETURN(const Caller now, gate_.authenticator_.Renew(principal_));
    return Permit(now, intent);
  }

  Account& account() const override { return principal_.account(); }

  bool MaySeeTimings() const override {
    if (IsCurrent()) return principal_.identity().May(Action::kSeeExecution);
    const absl::StatusOr<Caller> now = gate_.authenticator_.Renew(principal_);
    return now.ok() && now->identity().May(Action::kSeeExecution);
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
  bool IsCurrent() const { return gate_.authenticator_.IsCurrent(principal_, Clock::now()); }

  void RecordUse(KeyName key, Operation operation, const absl::StatusOr<UsableKeys>& keys) const {
    if (!gate_.options_.audit_key_use) return;
    const bool is_one_version = keys.ok() && (*keys)->size() == 1;
    principal_.Record("use", Name(operation), key.name,
                      is_one_version ? (*keys)->front().version : key.version, keys.status());
  }

  const KeyGate& gate_;
  const Caller principal_;
};

KeyGate::KeyGate(Keyring& keyring, AuditLog& audit, Options options)
    : keyring_(keyring), options_(options), authenticator_(audit, options.access) {}

absl::StatusOr<std::shared_ptr<const Requester>> KeyGate::Authenticate(
    const grpc::ServerContext& context) const {
  ECSM_ASSIGN_OR_RETURN(Caller principal, Identify(context));
  return std::make_shared<const KnownRequester>(*this, std::move(principal));
}

absl::StatusOr<Caller> KeyGate::Identify(const grpc::ServerContext& context) const {
  const std::string peer = context.peer();
  Credential credential = {.peer = peer};
  const auto [first, last] = context.client_metadata().equal_range("authorization");
  if (first != last) {
    const auto token = BearerToken({first->second.data(), first->second.size()});
    credential.token = token && std::next(first) == last ? *token : "";
  }
  std::string chain;
  if (options_.access.tls != nullptr) {
    const auto properties = context.auth_context();
    for (const char* property : {"x509_pem_cert", "x509_pem_cert_chain"}) {
      for (const grpc::string_ref& pem : properties->FindPropertyValues(property)) {
        chain.append(pem.data(), pem.size());
      }
    }
  }
  credential.certificate_chain = chain;
  return authenticator_.Authenticate(credential);
}

}  // namespace ecsm::server
