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

std::string Subject(const std::string& row_name) {
  const std::string name = KeyNameIn(row_name);
  return absl::StrCat(name == row_name ? "" : "a deleted ", "key \"", absl::CHexEscape(name),
                      "\" ");
}

}  // namespace

std::string RowName(const StoredKey& key) {
  if (!key.deletion) return key.name;
  return absl::StrCat(key.name, "#", absl::Hex(key.deletion->revision, absl::kZeroPad16));
}

absl::Status Damage(const std::string& row_name, std::string_view what) {
  const bool live = KeyNameIn(row_name) == row_name;
  return absl::DataLossError(
      absl::StrCat(Subject(row_name), Absl(what),
                   live ? "; restore it from a backup with `ecsm-admin restore FILE --key=NAME`"
                        : "; purge it"));
}

absl::StatusOr<std::vector<std::string>> Sealer::MasterKeyIds() const {
  ECSM_ASSIGN_OR_RETURN(const std::vector<MasterKey> keys, ReadMasterKeyFile(file_));
  std::vector<std::string> ids;
  ids.reserve(keys.size());
  for (const MasterKey& key : keys) ids.push_back(key.id());
  return ids;
}

absl::StatusOr<MasterKey> Sealer::FindInFile(const std::string& id) const {
  const absl::StatusOr<std::vector<MasterKey>> keys = ReadMasterKeyFile(file_);
  if (!keys.ok()) return absl::FailedPreconditionError(keys.status().message());
  const auto found = std::ranges::find(*keys, id, &MasterKey::id);
  if (found == keys->end()) {
    return absl::FailedPreconditionError(
        absl::StrCat("wrong master key: the store is sealed with master key ", absl::CHexEscape(id),
                     ", which is not in ", file_.string()));
  }
  const Lock lock(mu_);
  if (std::ranges::count(used_, id, &MasterKey::id) == 0) used_.push_back(*found);
  return *found;
}

absl::Status Sealer::CheckMasterKey(const std::string& id) const { return FindInFile(id).status(); }

bool Sealer::KeepOnly(const std::vector<std::string>& ids) const {
  const auto is_retired = [&ids](const MasterKey& key) {
    return std::ranges::count(ids, key.id()) == 0;
  };
  const Lock lock(mu_);
  return std::erase_if(used_, is_retired) > 0;
}

absl::StatusOr<MasterKey> Sealer::Find(const std::string& id) const {
  {
    const Lock lock(mu_);
    const auto found = std::ranges::find(used_, id, &MasterKey::id);
    if (found != used_.end()) return *found;
  }
  return FindInFile(id);
}

absl::StatusOr<KeyRow> Sealer::Seal(const StoredKey& key, const std::string& master_key_id) const {
  ECSM_ASSIGN_OR_RETURN(const MasterKey master_key, Find(master_key_id));
  KeyRow row = {RowName(key), !key.exists() || key.deletion.has_value(), master_key_id, {}};
  ECSM_ASSIGN_OR_RETURN(row.sealed, master_key.Seal(Context(row), WriteKeyRecord(key)));
  return row;
}

absl::StatusOr<StoredKey> Sealer::Open(const KeyRow& row) const {
  const absl::StatusOr<MasterKey> master_key = Find(row.master_key_id);
  if (!master_key.ok()) {
    return Prefixed(Subject(row.name) + "cannot be opened: ", master_key.status());
  }
  const std::optional<SecretString> record = master_key->Open(Context(row), row.sealed);
  if (!record) return Damage(row.name, "is damaged in the store");
  std::optional<StoredKey> key = ReadKeyRecord(engine_, record->Reveal());
  if (!key) {
    return absl::FailedPreconditionError(Subject(row.name) +
                                         "was written by a newer version of ecsm");
  }
  key->name = KeyNameIn(row.name);
  key->revision = row.revision;
  key->seal = row.seal();
  return *std::move(key);
}

}  // namespace ecsm::server
