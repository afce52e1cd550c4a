#include "keys/deleted_keys.h"

#include "absl/strings/str_cat.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

// Visits the rows that were deleted under `name`, oldest first.
absl::Status ForEachDeleted(KeyTransaction& transaction, const std::string& name,
                            absl::FunctionRef<absl::Status(const KeyRow&)> visit) {
  constexpr size_t kPageRows = 256;
  NameRange rest = NameRange::Only(name).After(name);
  while (true) {
    ECSM_ASSIGN_OR_RETURN(const std::vector<KeyRow> page,
                          transaction.writer().ListAll(rest, kPageRows));
    for (const KeyRow& row : page) ECSM_RETURN_IF_ERROR(visit(row));
    if (page.size() < kPageRows) return absl::OkStatus();
    rest = rest.After(page.back().name);
  }
}

absl::Status NothingDeleted(const std::string& name, uint32_t version) {
  return absl::NotFoundError(absl::StrCat(
      "there is no deleted ", version == 0 ? "" : absl::StrCat("version ", version, " of "),
      "key \"", name, "\"; it was never deleted, or has been purged"));
}

}  // namespace

absl::Status SetAside(KeyTransaction& transaction, StoredKey& key, uint32_t version,
                      absl::Duration retention) {
  ECSM_ASSIGN_OR_RETURN(StoredKey deleted, key.Delete(version));
  if (retention == absl::ZeroDuration()) {
    transaction.destroyed_keys = true;
    return absl::OkStatus();
  }
  Deletion& deletion = deleted.deletion.value();
  deletion.time = transaction.now();
  deletion.purge_time =
      deletion.time + absl::ToInt64Seconds(absl::Ceil(retention, absl::Seconds(1)));
  return transaction.Put(deleted);
}

absl::Status Undelete(KeyTransaction& transaction, StoredKey& key, uint32_t version) {
  std::string chosen;
  ECSM_RETURN_IF_ERROR(ForEachDeleted(transaction, key.name, [&](const KeyRow& row) {
    const absl::StatusOr<StoredKey> deleted = transaction.sealer().Open(row);
    if (!deleted.ok()) {
      // It may be the one that is meant. Then its fault is the answer, and an older key is not.
      if (version == 0 || chosen.empty()) chosen = row.name;
    } else if (version == 0 ? deleted->deletion.value().version == 0
                            : deleted->Find(version) != nullptr) {
      chosen = row.name;
    }
    return absl::OkStatus();
  }));
  if (chosen.empty()) return NothingDeleted(key.name, version);
  ECSM_ASSIGN_OR_RETURN(StoredKey deleted, transaction.Get(chosen));
  if (deleted.deletion.value().version == 0) {
    ECSM_RETURN_IF_ERROR(key.Revive(std::move(deleted)));
  } else if (key.exists()) {
    ECSM_RETURN_IF_ERROR(key.TakeVersionsOf(std::move(deleted)).status());
  } else {
    return absl::FailedPreconditionError(
        absl::StrCat("key \"", key.name, "\" is deleted too; undelete it first"));
  }
  return transaction.Remove(chosen);
}

absl::Status Purge(KeyTransaction& transaction, const StoredKey& key, uint32_t version) {
  ECSM_RETURN_IF_ERROR(ForEachDeleted(transaction, key.name, [&](const KeyRow& row) {
    if (version != 0) {
      const absl::StatusOr<StoredKey> deleted = transaction.sealer().Open(row);
      if (!deleted.ok() || deleted->Find(version) == nullptr) return absl::OkStatus();
    }
    transaction.destroyed_keys = true;
    return transaction.Remove(row.name);
  }));
  if (transaction.destroyed_keys) return absl::OkStatus();
  if (version == 0 ? !key.exists() : key.Find(version) == nullptr) {
    return NothingDeleted(key.name, version);
  }
  return absl::FailedPreconditionError(
      absl::StrCat("key \"", key.name, "\" ",
                   version == 0 ? "is not" : absl::StrCat("has version ", version, " not"),
                   " deleted; only what is deleted can be purged"));
}

absl::Status PurgeIfDue(KeyTransaction& transaction, const std::string& row_name) {
  StoreWriter& writer = transaction.writer();
  ECSM_ASSIGN_OR_RETURN(const std::optional<KeyRow> row, writer.Get(row_name));
  // The index only says where to look: a fault in it must destroy nothing.
  if (KeyNameIn(row_name) == row_name) return writer.RemoveIndexEntry(row_name, kDeletedTag);
  uint32_t version = 0;
  if (row) {
    absl::StatusOr<StoredKey> deleted = transaction.sealer().Open(*row);
    if (deleted.ok()) {
      const Deletion& deletion = deleted->deletion.value();
      if (deletion.purge_time > transaction.now()) return transaction.Put(*deleted);
      version = deletion.version;
    }
    transaction.destroyed_keys = true;
    ECSM_RETURN_IF_ERROR(
        writer.Append(KeyNameIn(row_name),
                      {.time = transaction.now(), .operation = "purge", .version = version}));
  }
  return transaction.Remove(row_name);
}

}  // namespace ecsm::server
