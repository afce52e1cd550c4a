#include "keys/stored_key.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "key_formats/jwk.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

absl::Status Refusal(const StoredKey& key, const auto&... cause) {
  return absl::FailedPreconditionError(absl::StrCat("key \"", key.name, "\" ", cause...));
}

absl::Status NameInUse(const std::string& name) {
  return absl::AlreadyExistsError(absl::StrCat("key \"", name, "\" already exists"));
}

absl::Status CheckRoomToEnable(const StoredKey& key) {
  const size_t count = key.enabled_versions();
  if (count < kMaxEnabledVersions) return absl::OkStatus();
  return Refusal(key, "has ", count, " enabled versions, the most allowed; disable one first");
}

absl::Status CheckRoomForCertificates(const StoredKey& key, size_t added, size_t removed) {
  if (added <= removed || key.certificate_bytes() + added - removed <= kMaxCertificateBytes) {
    return absl::OkStatus();
  }
  return Refusal(key, "would have more than ", kMaxCertificateBytes >> 10,
                 " KiB of certificates; remove those of another version first");
}

absl::StatusOr<std::vector<KeyVersion>::iterator> Locate(StoredKey& key, uint32_t number) {
  const auto found = std::ranges::find(key.versions, number, &KeyVersion::number);
  if (found == key.versions.end()) return NoSuchVersion(key, number);
  return found;
}

void Retire(StoredKey& key, uint32_t number) {
  if (key.schedule && number != 0) Locate(key, number).value()->retired = kThisMoment;
}

void MakePrimary(StoredKey& key, KeyVersion& version) {
  Retire(key, key.primary);
  version.retired = 0;
  key.primary = version.number;
  if (key.staged.number == version.number) key.staged = {};
}

// For a key that verifiers may not have been able to fetch until now.
void RestartSchedule(StoredKey& key) {
  if (key.schedule) key.schedule->since = kThisMoment;
  key.staged = {key.staged.number};
}

}  // namespace

absl::StatusOr<KeyPair> KeyPair::Generate(const Engine& engine, Curve curve) {
  GenerateKeyOp op;
  engine.Run(curve, op);
  if (!op.status.ok()) return absl::InternalError(Absl(op.status.cause));
  return KeyPair(std::move(op.private_key).value(), op.public_key.value());
}

absl::Status NoSuchKey(std::string_view name) {
  return absl::NotFoundError(absl::StrCat("key \"", Absl(name), "\" does not exist"));
}

absl::Status NoSuchVersion(const StoredKey& key, uint32_t number) {
  return absl::NotFoundError(absl::StrCat("key \"", key.name, "\" has no version ", number));
}

bool StoredKey::has_pending() const { return std::ranges::any_of(versions, &KeyVersion::pending); }

const KeyVersion* StoredKey::Find(uint32_t number) const {
  const auto found = std::ranges::find(versions, number, &KeyVersion::number);
  return found == versions.end() ? nullptr : &*found;
}

size_t StoredKey::enabled_versions() const {
  return std::ranges::count(versions, true, &KeyVersion::enabled);
}

size_t StoredKey::certificate_bytes() const {
  size_t bytes = 0;
  for (const KeyVersion& version : versions) bytes += BytesOf(version.certificates);
  return bytes;
}

absl::StatusOr<Selection> StoredKey::Select(Purpose wanted, uint32_t number, bool verifying) const {
  if (!enabled) return Refusal(*this, "is disabled");
  if (purpose != wanted) {
    return Refusal(*this, purpose == Purpose::kSign ? "is for signing, not for ECDH"
                                                    : "is for ECDH, not for signatures");
  }
  const KeyVersion* first = Find(number == 0 ? primary : number);
  if (first == nullptr) return NoSuchVersion(*this, number);
  if (!first->enabled) return Refusal(*this, "has version ", number, " disabled");
  if (first->pending() && !verifying) {
    return Refusal(*this, "cannot use version ", first->number,
                   " until every server has confirmed it");
  }

  Selection selected = {first};
  if (number == 0 && verifying) {
    for (auto version = versions.rbegin(); version != versions.rend(); ++version) {
      if (version->enabled && version->number != primary) selected.push_back(&*version);
    }
  }
  return selected;
}

absl::Status StoredKey::Create(Purpose new_purpose, KeyPair pair, int64_t now) {
  if (exists()) return NameInUse(name);
  curve = pair.public_key.curve();
  purpose = new_purpose;
  enabled = true;
  published = false;
  created = now;
  unknown_fields.clear();
  ECSM_RETURN_IF_ERROR(AddVersion(std::move(pair), now));
  // No server can have an older idea of a name that was never used.
  if (first_number == 0) versions.back().pending_since = 0;
  primary = first_number = last_number;
  return absl::OkStatus();
}

absl::Status StoredKey::AddVersion(KeyPair pair, int64_t now) {
  if (!enabled) return Refusal(*this, "is disabled");
  if (versions.size() >= kMaxVersions) {
    return Refusal(*this, "has ", kMaxVersions, " versions, the most allowed; delete one first");
  }
  ECSM_RETURN_IF_ERROR(CheckRoomToEnable(*this));
  versions.push_back({++last_number, true, now, std::move(pair), kThisRevision});
  Retire(*this, staged.number);
  if (schedule) staged = {last_number};
  return absl::OkStatus();
}

absl::Status StoredKey::Promote(uint32_t number) {
  ECSM_ASSIGN_OR_RETURN(const auto version,
                        Locate(*this, number == 0 ? versions.back().number : number));
  if (!version->enabled) return Refusal(*this, "has version ", version->number, " disabled");
  // Promotions that were to take effect after this one are called off.
  for (KeyVersion& other : versions) {
    if (other.pending_since >= version->pending_since) other.promote_when_confirmed = false;
  }
  version->promote_when_confirmed = version->pending();
  if (!version->pending()) MakePrimary(*this, *version);
  return absl::OkStatus();
}

absl::Status StoredKey::Enable(uint32_t number) {
  if (number == 0) {
    if (!std::exchange(enabled, true)) RestartSchedule(*this);
    return absl::OkStatus();
  }
  ECSM_ASSIGN_OR_RETURN(const auto version, Locate(*this, number));
  if (!version->enabled) {
    ECSM_RETURN_IF_ERROR(CheckRoomToEnable(*this));
    version->enabled = true;
    version->pending_since = kThisRevision;
  }
  version->retired = 0;  // Someone wants it, so the schedule leaves it alone.
  return absl::OkStatus();
}

absl::Status StoredKey::Disable(uint32_t number) {
  if (number == 0) {
    enabled = false;
    return absl::OkStatus();
  }
  ECSM_ASSIGN_OR_RETURN(const auto version, Locate(*this, number));
  if (number == primary) {
    return Refusal(*this, "has version ", number,
                   " as its primary; promote another first, or disable the whole key");
  }
  version->enabled = version->promote_when_confirmed = false;
  version->pending_since = 0;
  if (staged.number == number) staged = {};
  return absl::OkStatus();
}

bool StoredKey::Confirm(int64_t confirmed) {
  bool any = false;
  int64_t latest_promotion = 0;
  for (KeyVersion& version : versions) {
    if (!version.pending() || version.pending_since > confirmed) continue;
    any = true;
    const int64_t since = std::exchange(version.pending_since, 0);
    if (std::exchange(version.promote_when_confirmed, false) && since >= latest_promotion) {
      latest_promotion = since;
      MakePrimary(*this, version);
    }
  }
  return any;
}

absl::StatusOr<StoredKey> StoredKey::Delete(uint32_t number) {
  if (deletion_protected)
    return Refusal(*this, "is protected against deletion; unprotect it first");
  StoredKey taken;
  if (number == 0) {
    if (enabled) return Refusal(*this, "is enabled; disable it first");
    taken.versions = std::exchange(versions, {});
    taken.primary = primary;
    taken.published = std::exchange(published, false);
    taken.details = std::exchange(details, {});
    taken.schedule = std::exchange(schedule, {});
    taken.staged = std::exchange(staged, {});
    taken.unknown_fields = std::exchange(unknown_fields, {});
  } else {
    ECSM_ASSIGN_OR_RETURN(const auto version, Locate(*this, number));
    if (version->enabled) {
      return Refusal(*this, "has version ", number, " enabled; disable it first");
    }
    taken.versions.push_back(std::move(*version));
    taken.primary = number;
    versions.erase(version);
  }
  taken.name = name;
  taken.curve = curve;
  taken.purpose = purpose;
  taken.created = created;
  taken.first_number = first_number;
  taken.last_number = last_number;
  taken.deletion.emplace().version = number;
  return taken;
}

absl::Status StoredKey::Revive(StoredKey earlier) {
  if (exists()) return NameInUse(name);
  earlier.last_number = std::max(earlier.last_number, last_number);
  earlier.deletion.reset();
  RestartSchedule(earlier);
  // A server that is behind may have another key under this name.
  for (KeyVersion& version : earlier.versions) {
    if (version.enabled) version.pending_since = kThisRevision;
  }
  *this = std::move(earlier);
  return absl::OkStatus();
}

absl::StatusOr<size_t> StoredKey::TakeVersionsOf(StoredKey other) {
  // A record of format 1 knows only the first of the versions that it still had, and a key of
  // another store can have the same numbers. So versions that both have say more than those do.
  size_t same = 0;
  size_t different = 0;
  for (const KeyVersion& version : other.versions) {
    const KeyVersion* own = Find(version.number);
    if (own != nullptr) ++(own->pair.public_key == version.pair.public_key ? same : different);
  }
  if (curve != other.curve || purpose != other.purpose || different > 0 ||
      (same == 0 && first_number != other.first_number)) {
    return absl::AlreadyExistsError(absl::StrCat("another key now has the name \"", name, "\""));
  }
  std::erase_if(other.versions, [this](const auto& version) { return Find(version.number); });
  if (versions.size() + other.versions.size() > kMaxVersions) {
    return Refusal(*this, "would have more than ", kMaxVersions, " versions; delete one first");
  }
  ECSM_RETURN_IF_ERROR(CheckRoomForCertificates(*this, other.certificate_bytes(), 0));
  for (KeyVersion& version : other.versions) {
    version.enabled = version.promote_when_confirmed = false;
    version.pending_since = version.retired = 0;
    versions.push_back(std::move(version));
  }
  std::ranges::sort(versions, {}, &KeyVersion::number);
  last_number = std::max(last_number, other.last_number);
  return other.versions.size();
}

absl::Status StoredKey::SetPublished(bool publish) {
  if (publish && purpose != Purpose::kSign) {
    return Refusal(*this, "is for ECDH; only signing keys can be published");
  }
  if (publish && !HasJwk(curve)) {
    return Refusal(*this, "cannot be published: JOSE has no name for ", Absl(Info(curve).name));
  }
  if (!std::exchange(published, publish) && publish) RestartSchedule(*this);
  return absl::OkStatus();
}

void StoredKey::SetSchedule(std::optional<RotationSchedule> wanted) {
  schedule = wanted;
  if (schedule) return;
  staged = {};
  for (KeyVersion& version : versions) version.retired = 0;
}

absl::Status StoredKey::SetCertificates(uint32_t number, CertificateChain chain) {
  ECSM_ASSIGN_OR_RETURN(const auto version, Locate(*this, number));
  ECSM_RETURN_IF_ERROR(
      CheckRoomForCertificates(*this, BytesOf(chain), BytesOf(version->certificates)));
  version->certificates = std::move(chain);
  return absl::OkStatus();
}

}  // namespace ecsm::server
