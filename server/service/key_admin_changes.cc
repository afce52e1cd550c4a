// KeyAdmin's changes: allowed, queued, committed with their history, audited, and then confirmed.
#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "key_formats/key_formats.h"
#include "keys/deleted_keys.h"
#include "keys/sha256.h"
#include "keys/twin_scalars.h"
#include "service/key_admin_plan.h"
#include "service/sent_key.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr size_t kMaxRequestIdBytes = 128;

absl::Status CheckRequestId(const std::string& id) {
  if (id.size() <= kMaxRequestIdBytes && std::ranges::all_of(id, absl::ascii_isprint)) {
    return absl::OkStatus();
  }
  return BadField("request_id", "must be at most 128 printable ASCII characters");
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

absl::StatusOr<CertificateChain> ReadSentChain(const SetKeyCertificateRequest& request) {
  const std::vector<std::string_view>& sent = request.certificate_chain;
  if (request.pem.empty() && sent.empty()) return absl::InvalidArgumentError("is empty");
  if (!request.pem.empty() && !sent.empty()) {
    return absl::InvalidArgumentError("and certificate_chain are both set; send one");
  }
  CertificateChain chain(sent.begin(), sent.end());
  if (sent.empty()) {
    ECSM_ASSIGN_OR_RETURN(chain, ReadChainPem(request.pem));
  }
  ECSM_RETURN_IF_ERROR(CheckChain(chain));
  return chain;
}

// The version that a certificate with this public key is for, which must be `asked` unless that is
// 0. `field` is where the certificate was sent.
absl::StatusOr<uint32_t> CertifiedVersion(const StoredKey& key, uint32_t asked,
                                          const PublicKey& certified, std::string_view field) {
  if (asked != 0 && key.Find(asked) == nullptr) return NoSuchVersion(key, asked);
  const auto found = std::ranges::find_if(key.versions, [&](const KeyVersion& version) {
    return version.pair.public_key == certified;
  });
  if (found == key.versions.end()) {
    return BadField(field, absl::StrCat("is for another public key: no version of key \"", key.name,
                                        "\" has that of its first certificate"));
  }
  if (asked == 0 || asked == found->number) return found->number;
  return BadField(field, absl::StrCat("is for the public key of version ", found->number,
                                      ", not of version ", asked));
}

bool MakesAKey(Action action) { return action == Action::kCreate || action == Action::kImport; }
bool LeavesNoKey(Action action) { return action == Action::kDelete || action == Action::kPurge; }
bool NeedsAKey(Action action) {
  return !MakesAKey(action) && action != Action::kUndelete && action != Action::kPurge;
}

absl::StatusOr<ChangedKey> Acknowledgement(Action action, absl::StatusOr<Committed> change) {
  if (!change.ok()) {
    return absl::Status(change.status().code(),
                        absl::StrCat(change.status().message(),
                                     ". To wait again, repeat it with the same request_id"));
  }
  if (change->key->exists() || LeavesNoKey(action)) return ChangedKey{change->key, change->version};
  return absl::NotFoundError(absl::StrCat("the change was made, but key \"", change->key->name,
                                          "\" has since been deleted"));
}

}  // namespace

void KeyAdmin::Change(const Caller& caller, ChangeKeyRequest request, std::vector<Step> steps,
                      Planner planner, Wanted wanted, const Done<ChangedKey>& done) {
  for (const Step& step : steps) {
    const absl::Status allowed = Require(caller, step.permission, request.name);
    if (!allowed.ok()) return done(allowed);
  }
  if (absl::Status valid = CheckRequestId(request.request_id); !valid.ok()) return done(valid);
  const Action action = steps.front().permission;
  const auto task = [this, caller, action, done, request = std::move(request),
                     steps = std::move(steps), planner = std::move(planner),
                     wanted = std::move(wanted)] {
    const absl::StatusOr<Plan> plan = wanted() ? planner() : NoLongerWanted();
    if (!plan.ok()) return done(plan.status());
    absl::StatusOr<Committed> committed = Commit(caller, request, steps, *plan, wanted);
    if (!committed.ok()) return done(committed.status());
    keyring_.Confirm(*std::move(committed), [action, done](absl::StatusOr<Committed> confirmed) {
      done(Acknowledgement(action, std::move(confirmed)));
    });
  };
  // Not even its own identity's other changes stand in the way of a disabling.
  const std::string line = (action == Action::kDisable ? "!" : " ") + caller.identity().name;
  if (!changes_.Post(line, task)) done(QueueIsFull());
}

absl::StatusOr<Committed> KeyAdmin::Commit(const Caller& caller, const ChangeKeyRequest& request,
                                           const std::vector<Step>& steps, const Plan& plan,
                                           const Wanted& wanted) {
  const Action action = steps.front().permission;
  KeyChange change;
  change.name = request.name;
  if (MakesAKey(action)) change.sort = KeyChange::Sort::kCreates;
  if (action == Action::kDisable) change.sort = KeyChange::Sort::kDisables;
  if (LeavesNoKey(action)) change.sort = KeyChange::Sort::kRemoves;
  std::string asked;
  for (const Step& step : steps) {
    change.operations.push_back(step.operation);
    absl::StrAppend(&asked, Absl(step.operation.name), " ");
  }
  change.origin.identity = caller.identity().name;
  change.origin.peer = caller.peer();
  change.origin.request_id = request.request_id;
  if (!request.request_id.empty()) {
    change.origin.request =
        absl::Base64Escape(Absl(AsText(Sha256Of(asked + plan.arguments)).substr(0, 12)));
  }
  change.edit = [&](KeyTransaction& transaction, StoredKey& key) -> absl::StatusOr<uint32_t> {
    if (NeedsAKey(action) && !key.exists()) return NoSuchKey(request.name);
    // The store's lock may have been long in coming.
    return wanted() ? plan.edit(transaction, key) : NoLongerWanted();
  };

  absl::StatusOr<Committed> committed = keyring_.Apply(change);
  if (committed.ok() && committed->repeated) return committed;
  const uint32_t version = committed.ok() ? committed->version : request.version;
  for (const KeyOperation& operation : change.operations) {
    caller.Record("change", operation.name, request.name, operation.has_version ? version : 0,
                  committed.status());
  }
  flush_audit_();
  return committed;
}

void KeyAdmin::CreateKey(const Caller& caller, CreateKeyRequest request, Wanted wanted,
                         const Done<ChangedKey>& done) {
  std::vector<Step> steps = {{Action::kCreate}};
  if (request.publish) steps.push_back({Action::kPublish});
  const auto planner = [this, curve_number = request.curve, purpose_number = request.purpose,
                        publish = request.publish,
                        details = std::move(request.details)]() -> absl::StatusOr<Plan> {
    ECSM_RETURN_IF_ERROR(CheckDetails(details));
    ECSM_ASSIGN_OR_RETURN(const Curve curve, capabilities_.ReadCurve(curve_number));
    ECSM_ASSIGN_OR_RETURN(const Purpose purpose, ReadPurpose(purpose_number, curve));
    return Plan{absl::StrCat(curve_number, " ", purpose_number, " ", ArgumentsOf(details)),
                [=, this](KeyTransaction& transaction, StoredKey& key) -> absl::StatusOr<uint32_t> {
                  ECSM_ASSIGN_OR_RETURN(KeyPair pair,
                                        KeyPair::Generate(capabilities_.engine(), curve));
                  ECSM_RETURN_IF_ERROR(key.Create(purpose, std::move(pair), transaction.now()));
                  ECSM_RETURN_IF_ERROR(key.SetPublished(publish));
                  key.details = details;
                  return key.primary;
                }};
  };
  Change(caller, {std::move(request.name), 0, std::move(request.request_id)}, steps, planner,
         std::move(wanted), done);
}

void KeyAdmin::ImportKey(const Caller& caller, ImportKeyRequest request, Wanted wanted,
                         const Done<ChangedKey>& done) {
  std::vector<Step> steps = {{Action::kImport}};
  if (request.publish) steps.push_back({Action::kPublish});
  ChangeKeyRequest change = {request.name, 0, request.request_id};
  const auto planner = [this, asked = std::move(request)]() -> absl::StatusOr<Plan> {
    ECSM_RETURN_IF_ERROR(CheckDetails(asked.details));
    ECSM_ASSIGN_OR_RETURN(PrivateKey own, ReadImported(asked));
    ECSM_ASSIGN_OR_RETURN(const Purpose purpose, ReadPurpose(asked.purpose, own.curve()));
    const Result<PublicKey> derived = capabilities_.engine().DerivePublicKey(own);
    if (!derived) return absl::InternalError(Absl(derived.error().cause));
    const auto pair = std::make_shared<KeyPair>(std::move(own), *derived);
    return Plan{absl::StrCat(asked.purpose, " ", Absl(AsText(derived->point())),
                             ArgumentsOf(asked.details)),
                [=](KeyTransaction& transaction, StoredKey& key) -> absl::StatusOr<uint32_t> {
                  ECSM_RETURN_IF_ERROR(key.Create(purpose, std::move(*pair), transaction.now()));
                  ECSM_RETURN_IF_ERROR(key.SetPublished(asked.publish));
                  key.details = asked.details;
                  ECSM_RETURN_IF_ERROR(GuardImported(transaction, key));
                  return key.primary;
                }};
  };
  Change(caller, std::move(change), steps, planner, std::move(wanted), done);
}

absl::StatusOr<PrivateKey> KeyAdmin::ReadImported(const ImportKeyRequest& request) const {
  if (!request.wrapped_key) {
    return ReadPrivateKey(capabilities_, request.private_key.value_or(SentKey()), "private_key");
  }
  if (request.private_key) return BadField("wrapped_key", "and private_key are both set; send one");
  ECSM_ASSIGN_OR_RETURN(const SecretString file, Unwrap(keyring_.keys().sealer(), request.name,
                                                        *request.wrapped_key, absl::Now()));
  return ReadPrivateKeyFile(capabilities_, file.Reveal(), request.wrapped_key->curve,
                            "wrapped_key");
}

absl::Status KeyAdmin::CheckMayGenerate(const StoredKey& key) const {
  return capabilities_.ReadCurve(static_cast<int>(key.curve), "key").status();
}

void KeyAdmin::RotateKey(const Caller& caller, RotateKeyRequest request, Wanted wanted,
                         const Done<ChangedKey>& done) {
  std::vector<Step> steps = {{Action::kRotate}};
  if (request.promote) steps.push_back({Action::kPromote});
  const auto edit = [this, promote = request.promote](KeyTransaction& transaction,
                                                      StoredKey& key) -> absl::StatusOr<uint32_t> {
    ECSM_RETURN_IF_ERROR(CheckMayGenerate(key));
    ECSM_ASSIGN_OR_RETURN(KeyPair pair, KeyPair::Generate(capabilities_.engine(), key.curve));
    ECSM_RETURN_IF_ERROR(key.AddVersion(std::move(pair), transaction.now()));
    if (promote) ECSM_RETURN_IF_ERROR(key.Promote(key.last_number));
    return key.last_number;
  };
  Change(
      caller, {std::move(request.name), 0, std::move(request.request_id)}, steps,
      [edit] { return Plan{"", edit}; }, std::move(wanted), done);
}

void KeyAdmin::ChangeVersion(const Caller& caller, ChangeKeyRequest request, Step step,
                             VersionEdit edit, Wanted wanted, const Done<ChangedKey>& done) {
  const bool promotes = step.permission == Action::kPromote;
  Plan plan = {absl::StrCat(request.version),
               [promotes, version = request.version, edit = std::move(edit)](
                   KeyTransaction& transaction, StoredKey& key) -> absl::StatusOr<uint32_t> {
                 ECSM_RETURN_IF_ERROR(edit(transaction, key, version));
                 return promotes && version == 0 ? key.versions.back().number : version;
               }};
  Change(
      caller, std::move(request), {step}, [plan = std::move(plan)] { return plan; },
      std::move(wanted), done);
}

void KeyAdmin::PromoteKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                          const Done<ChangedKey>& done) {
  const auto edit = [](KeyTransaction&, StoredKey& key, uint32_t version) {
    return key.Promote(version);
  };
  ChangeVersion(caller, std::move(request), {Action::kPromote}, edit, std::move(wanted), done);
}

void KeyAdmin::DisableKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                          const Done<ChangedKey>& done) {
  const auto edit = [](KeyTransaction&, StoredKey& key, uint32_t version) {
    return key.Disable(version);
  };
  ChangeVersion(caller, std::move(request), {Action::kDisable}, edit, std::move(wanted), done);
}

void KeyAdmin::EnableKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                         const Done<ChangedKey>& done) {
  const auto edit = [](KeyTransaction&, StoredKey& key, uint32_t version) {
    return key.Enable(version);
  };
  ChangeVersion(caller, std::move(request), {Action::kEnable}, edit, std::move(wanted), done);
}

void KeyAdmin::DeleteKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                         const Done<ChangedKey>& done) {
  const absl::Duration retention = absl::FromChrono(keyring_.options().retention);
  const auto edit = [retention](KeyTransaction& transaction, StoredKey& key, uint32_t version) {
    return SetAside(transaction, key, version, retention);
  };
  ChangeVersion(caller, std::move(request), {Action::kDelete}, edit, std::move(wanted), done);
}

void KeyAdmin::UndeleteKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                           const Done<ChangedKey>& done) {
  ChangeVersion(caller, std::move(request), {Action::kUndelete}, Undelete, std::move(wanted), done);
}

void KeyAdmin::PurgeKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                        const Done<ChangedKey>& done) {
  ChangeVersion(caller, std::move(request), {Action::kPurge}, Purge, std::move(wanted), done);
}

void KeyAdmin::PublishKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                          const Done<ChangedKey>& done) {
  const auto edit = [](KeyTransaction&, StoredKey& key, uint32_t) {
    return key.SetPublished(true);
  };
  ChangeVersion(caller, std::move(request), {Action::kPublish}, edit, std::move(wanted), done);
}

void KeyAdmin::UnpublishKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                            const Done<ChangedKey>& done) {
  const auto edit = [](KeyTransaction&, StoredKey& key, uint32_t) {
    return key.SetPublished(false);
  };
  ChangeVersion(caller, std::move(request), {Action::kPublish, {"unpublish", false}}, edit,
                std::move(wanted), done);
}

void KeyAdmin::SetKeyCertificate(const Caller& caller, SetKeyCertificateRequest request,
                                 Wanted wanted, const Done<ChangedKey>& done) {
  ChangeKeyRequest change = request.change;
  const auto planner = [this, request = std::move(request)]() -> absl::StatusOr<Plan> {
    const std::string_view field = request.pem.empty() ? "certificate_chain" : "pem";
    const absl::StatusOr<CertificateChain> chain = ReadSentChain(request);
    if (!chain.ok()) return BadField(field, Std(chain.status().message()));
    const absl::StatusOr<PublicKey> certified =
        DecodePublicKey(capabilities_.engine(), KeyEncoding::kDer, chain->front());
    if (!certified.ok()) {
      return BadField(field,
                      absl::StrCat("is for another public key: that of its first certificate ",
                                   certified.status().message()));
    }
    const uint32_t asked = request.change.version;
    return Plan{absl::StrCat(asked, " ", absl::StrJoin(*chain, "")),
                [=](KeyTransaction&, StoredKey& key) -> absl::StatusOr<uint32_t> {
                  ECSM_ASSIGN_OR_RETURN(const uint32_t version,
                                        CertifiedVersion(key, asked, *certified, field));
                  ECSM_RETURN_IF_ERROR(key.SetCertificates(version, *chain));
                  return version;
                }};
  };
  Change(caller, std::move(change), {{Action::kSetCertificate}}, planner, std::move(wanted), done);
}

void KeyAdmin::RemoveKeyCertificate(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                                    const Done<ChangedKey>& done) {
  Plan plan = {
      absl::StrCat(request.version),
      [asked = request.version](KeyTransaction&, StoredKey& key) -> absl::StatusOr<uint32_t> {
        const uint32_t version = asked == 0 ? key.primary : asked;
        ECSM_RETURN_IF_ERROR(key.SetCertificates(version, {}));
        return version;
      }};
  const Step step = {Action::kSetCertificate, {"remove_certificate"}};
  Change(
      caller, std::move(request), {step}, [plan = std::move(plan)] { return plan; },
      std::move(wanted), done);
}

}  // namespace ecsm::server
