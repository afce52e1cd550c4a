#include "doors/proto/key_message.h"

#include "key_formats/asn1_keys.h"
#include "key_formats/jwk.h"
#include "keys/rotation.h"

namespace ecsm::server {
namespace {

static_assert(static_cast<int>(Purpose::kSign) == v1::KEY_PURPOSE_SIGN);
static_assert(static_cast<int>(Purpose::kEcdh) == v1::KEY_PURPOSE_ECDH);

v1::KeyState StateOf(bool enabled) {
  return enabled ? v1::KEY_STATE_ENABLED : v1::KEY_STATE_DISABLED;
}

void DescribeVersion(const KeyVersion& version, v1::KeyVersion& message) {
  const PublicKey& key = version.pair.public_key;
  message.set_version(version.number);
  message.set_state(StateOf(version.enabled));
  message.set_create_time_unix(version.created);
  message.mutable_public_key()->set_curve(static_cast<v1::Curve>(key.curve()));
  message.mutable_public_key()->mutable_point()->assign(AsText(key.point()));
  message.set_public_key_pem(WritePem(key));
  if (HasJwk(key.curve())) message.set_kid(Thumbprint(key));
  message.set_pending(version.pending());
  message.set_curve_in_nonce(version.pair.private_key->curve_in_nonce());
  for (const std::string& certificate : version.certificates) {
    message.add_certificate_chain(certificate);
  }
}

void DescribeSchedule(const StoredKey& key, v1::Key& message) {
  if (!key.schedule) return;
  v1::RotationSchedule& schedule = *message.mutable_schedule();
  schedule.set_period_seconds(key.schedule->period);
  schedule.set_lead_seconds(key.schedule->lead);
  schedule.set_retention_seconds(key.schedule->retention);
  schedule.set_delete_after_seconds(key.schedule->delete_after);
  for (const ScheduledStep& step : StepsAhead(key)) {
    if (step.kind == ScheduledStep::Kind::kCountLead) continue;
    v1::ScheduledStep& described = *message.add_next_steps();
    described.mutable_operation()->assign(Name(step.kind));
    described.set_version(step.version);
    described.set_due_time_unix(step.due / 1000);
    described.mutable_waits_for()->assign(step.waits_for);
  }
}

}  // namespace

void Describe(const StoredKey& key, v1::Key& message) {
  message.set_name(key.name);
  message.set_curve(static_cast<v1::Curve>(key.curve));
  message.set_purpose(static_cast<v1::KeyPurpose>(key.purpose));
  message.set_state(StateOf(key.enabled));
  message.set_published(key.published);
  message.set_primary_version(key.primary);
  message.set_description(key.details.description);
  for (const auto& [name, value] : key.details.labels) (*message.mutable_labels())[name] = value;
  message.set_deletion_protected(key.deletion_protected);
  DescribeSchedule(key, message);
  for (const KeyVersion& version : key.versions) {
    v1::KeyVersion& described = *message.add_versions();
    DescribeVersion(version, described);
    if (version.number != key.primary) continue;
    *message.mutable_public_key() = described.public_key();
    message.set_public_key_pem(described.public_key_pem());
  }
  if (HasJwk(key.curve)) {
    message.set_public_key_jwk(
        WriteJwk(key.primary_version().pair.public_key,
                 key.purpose == Purpose::kSign ? JwkUse::kSignature : JwkUse::kKeyAgreement));
  }
}

void Describe(const StoredKey& deleted, v1::DeletedKey& message) {
  Describe(deleted, *message.mutable_key());
  const Deletion& deletion = deleted.deletion.value();
  message.set_version(deletion.version);
  message.set_delete_time_unix(deletion.time);
  message.set_purge_time_unix(deletion.purge_time);
}

void Describe(const HistoryEntry& entry, v1::KeyChange& message) {
  message.set_time_unix(entry.time);
  message.set_operation(entry.operation);
  message.set_version(entry.version);
  message.set_identity(entry.identity);
  message.set_peer(entry.peer);
  message.set_request_id(entry.request_id);
}

void Describe(const VersionUsage& usage, v1::VersionUsage& message) {
  message.set_version(usage.version);
  for (const UseRow& use : usage.users) {
    v1::KeyUser& user = *message.add_users();
    user.set_identity(use.identity);
    user.set_last_use_time_unix(use.time);
  }
}

}  // namespace ecsm::server
