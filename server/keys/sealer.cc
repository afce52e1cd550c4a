#include "keys/sealer.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "keys/key_record.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

std::string Context(const KeyRow& row) {
  return absl::StrCat(row.deleted ? "ecsm deleted key:" : "ecsm key:", row.name);
}

}  // namespace

absl::StatusOr<std::string> Sealer::NewestMasterKeyId() const {
  ECSM_ASSIGN_OR_RETURN(const std::vector<MasterKey> keys, ReadMasterKeyFile(file_));
  return keys.back().id();
}

absl::StatusOr<bool> Sealer::ForgetRetired() const {
  ECSM_ASSIGN_OR_RETURN(const std::vector<MasterKey> keys, ReadMasterKeyFile(file_));
  const auto is_retired = [&keys](const auto& entry) {
    return std::ranges::find(keys, entry.first, &MasterKey::id) == keys.end();
  };
  const std::lock_guard lock(mu_);
  return std::erase_if(by_id_, is_retired) > 0;
}

absl::StatusOr<Sealer::SharedMasterKey> Sealer::Find(const std::string& id) const {
  const std::lock_guard lock(mu_);
  if (!by_id_.contains(id)) {
    absl::StatusOr<std::vector<MasterKey>> keys = ReadMasterKeyFile(file_);
    if (!keys.ok()) return absl::FailedPreconditionError(keys.status().message());
    for (MasterKey& key : *keys) {
      const auto shared = std::make_shared<const MasterKey>(std::move(key));
      by_id_.try_emplace(shared->id(), shared);
    }
  }
  const auto found = by_id_.find(id);
  if (found != by_id_.end()) return found->second;
  return absl::FailedPreconditionError(
      absl::StrCat("wrong master key: the store is sealed with master key ", absl::CHexEscape(id),
                   ", which is not in ", file_.string()));
}

absl::StatusOr<KeyRow> Sealer::Seal(const StoredKey& key, const std::string& master_key_id) const {
  ECSM_ASSIGN_OR_RETURN(const SharedMasterKey master_key, Find(master_key_id));
  KeyRow row = {key.name, !key.exists(), master_key_id, {}};
  ECSM_ASSIGN_OR_RETURN(row.sealed, master_key->Seal(Context(row), WriteKeyRecord(key)));
  return row;
}

absl::StatusOr<StoredKey> Sealer::Open(const KeyRow& row) const {
  const auto subject = [&row] { return absl::StrCat("key \"", absl::CHexEscape(row.name), "\" "); };
  const absl::StatusOr<SharedMasterKey> master_key = Find(row.master_key_id);
  if (!master_key.ok()) return Prefixed(subject() + "cannot be opened: ", master_key.status());

  const std::optional<SecretString> record = (*master_key)->Open(Context(row), row.sealed);
  if (!record) {
    return absl::DataLossError(subject() + "is damaged in the store; restore it from a backup");
  }
  std::optional<StoredKey> key = ReadKeyRecord(engine_, record->Reveal());
  if (!key) {
    return absl::FailedPreconditionError(subject() + "was written by a newer version of ecsm");
  }
  key->name = row.name;
  return *std::move(key);
}

}  // namespace ecsm::server
