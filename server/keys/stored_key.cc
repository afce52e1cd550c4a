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

absl::Status NoSuchVersion(const StoredKey& key, uint32_t number) {
  return absl::NotFoundError(absl::StrCat("key \"", key.name, "\" has no version ", number));
}

absl::Status CheckRoomToEnable(const StoredKey& key) {
  const size_t count = std::ranges::count(key.versions, true, &KeyVersion::enabled);
  if (count < kMaxEnabledVersions) return absl::OkStatus();
  return Refusal(key, "has ", count, " enabled versions, the most allowed; disable one first");
}

absl::StatusOr<std::vector<KeyVersion>::iterator> Locate(StoredKey& key, uint32_t number) {
  const auto found = std::ranges::find(key.versions, number, &KeyVersion::number);
  if (found == key.versions.end()) return NoSuchVersion(key, number);
  return found;
}

}  // namespace

absl::Status NoSuchKey(std::string_view name) {
  return absl::NotFoundError(absl::StrCat("key \"", Absl(name), "\" does not exist"));
}

const KeyVersion* StoredKey::Find(uint32_t number) const {
  const auto found = std::ranges::find(versions, number, &KeyVersion::number);
  return found == versions.end() ? nullptr : &*found;
}

absl::StatusOr<Selection> StoredKey::Select(Purpose wanted, uint32_t number,
                                            bool any_version) const {
  if (!enabled) return Refusal(*this, "is disabled");
  if (purpose != wanted) {
    return Refusal(*this, purpose == Purpose::kSign ? "is for signing, not for ECDH"
                                                    : "is for ECDH, not for signatures");
  }
  const KeyVersion* first = Find(number == 0 ? primary : number);
  if (first == nullptr) return NoSuchVersion(*this, number);
  if (!first->enabled) return Refusal(*this, "has version ", number, " disabled");

  Selection selected = {first};
  if (number == 0 && any_version) {
    for (auto version = versions.rbegin(); version != versions.rend(); ++version) {
      if (version->enabled && version->number != primary) selected.push_back(&*version);
    }
  }
  return selected;
}

absl::Status StoredKey::Create(Purpose new_purpose, KeyPair pair, int64_t now) {
  if (exists()) return absl::AlreadyExistsError(absl::StrCat("key \"", name, "\" already exists"));
  curve = pair.public_key.curve();
  purpose = new_purpose;
  enabled = true;
  published = false;
  ECSM_RETURN_IF_ERROR(AddVersion(std::move(pair), now));
  return Promote(0);
}

absl::Status StoredKey::AddVersion(KeyPair pair, int64_t now) {
  if (!enabled) return Refusal(*this, "is disabled");
  if (versions.size() >= kMaxVersions) {
    return Refusal(*this, "has ", kMaxVersions, " versions, the most allowed; delete one first");
  }
  ECSM_RETURN_IF_ERROR(CheckRoomToEnable(*this));
  versions.push_back({++last_number, true, now, std::move(pair)});
  return absl::OkStatus();
}

absl::Status StoredKey::Promote(uint32_t number) {
  ECSM_ASSIGN_OR_RETURN(const auto version,
                        Locate(*this, number == 0 ? versions.back().number : number));
  if (!version->enabled) return Refusal(*this, "has version ", version->number, " disabled");
  primary = version->number;
  return absl::OkStatus();
}

absl::Status StoredKey::Enable(uint32_t number) {
  if (number == 0) {
    enabled = true;
    return absl::OkStatus();
  }
  ECSM_ASSIGN_OR_RETURN(const auto version, Locate(*this, number));
  if (!version->enabled) ECSM_RETURN_IF_ERROR(CheckRoomToEnable(*this));
  version->enabled = true;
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
  version->enabled = false;
  return absl::OkStatus();
}

absl::Status StoredKey::Delete(uint32_t number) {
  if (number == 0) {
    if (enabled) return Refusal(*this, "is enabled; disable it first");
    versions.clear();
    return absl::OkStatus();
  }
  ECSM_ASSIGN_OR_RETURN(const auto version, Locate(*this, number));
  if (version->enabled) return Refusal(*this, "has version ", number, " enabled; disable it first");
  versions.erase(version);
  return absl::OkStatus();
}

absl::Status StoredKey::SetPublished(bool publish) {
  if (publish && purpose != Purpose::kSign) {
    return Refusal(*this, "is for ECDH; only signing keys can be published");
  }
  if (publish && !HasJwk(curve)) {
    return Refusal(*this, "cannot be published: JOSE has no name for ", Absl(Info(curve).name));
  }
  published = publish;
  return absl::OkStatus();
}

}  // namespace ecsm::server
