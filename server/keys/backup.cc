#include "keys/backup.h"

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "keys/confirmer.h"
#include "keys/migration.h"
#include "keys/twin_scalars.h"
#include "store/schema.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

absl::StatusOr<std::unique_ptr<Store>> OpenBackup(const std::filesystem::path& file) {
  ECSM_ASSIGN_OR_RETURN(std::unique_ptr<Database> database, OpenSqlite(file, FileUse::kRead));
  auto backup = std::make_unique<Store>(std::move(database));
  absl::StatusOr<size_t> format = backup->Format();
  if (format.ok() && *format == 0) format = absl::InvalidArgumentError("not a backup of ecsm");
  if (!format.ok()) return Prefixed(file.string() + ": ", format.status());
  return backup;
}

absl::Status CheckEmpty(StoreReader& reader) {
  ECSM_ASSIGN_OR_RETURN(const bool empty, reader.IsEmpty());
  if (empty) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "the store is not empty; restore into a new folder or database, or one key with --key");
}

absl::Status Fill(KeyTransaction& transaction, StoreReader& backup, bool is_final) {
  StoreWriter& writer = transaction.writer();
  ECSM_RETURN_IF_ERROR(CheckEmpty(writer));
  ECSM_RETURN_IF_ERROR(writer.connection().AllowLongWork());
  ECSM_ASSIGN_OR_RETURN(const StoreHeader saved, backup.Header());
  StoreHeader& header = writer.header();
  header.master_key_id = saved.master_key_id;
  header.commit.revision = std::max(header.commit.revision, saved.commit.revision + 1);
  header.number_floor = std::max(header.number_floor, saved.number_floor);
  header.scalars_known = header.scalars_known && saved.scalars_known;
  if (!is_final) transaction.AllowForLostChanges();
  ECSM_RETURN_IF_ERROR(
      CopyTables(backup.connection(), saved.format, writer.connection(), Copying::kKeysOnly));
  return saved.format == 1 ? AdoptFormat1Keys(transaction) : transaction.ListEveryRow();
}

// The name's latest state, as far as it can be made out.
absl::StatusOr<KeyTransaction::Found> Remains(KeyTransaction& transaction,
                                              const std::string& name) {
  absl::StatusOr<KeyTransaction::Found> found = transaction.Find(name);
  if (absl::IsDataLoss(found.status())) {
    found = KeyTransaction::Found{{}, found.status()};
    found->key.name = name;
  }
  if (!found.ok() || found->fault.ok()) return found;
  // The row no longer says which numbers are spent.
  ECSM_ASSIGN_OR_RETURN(const uint32_t made, transaction.writer().LastVersionMade(name));
  found->key.last_number =
      std::max(found->key.last_number, made != 0 ? made : VersionClock(absl::Now()));
  return found;
}

absl::StatusOr<StoredKey> BringBack(KeyTransaction& transaction, StoredKey saved) {
  const std::string name = saved.name;
  ECSM_ASSIGN_OR_RETURN(KeyTransaction::Found found, Remains(transaction, name));
  StoredKey& key = found.key;
  if (key.exists() && found.fault.ok()) {
    ECSM_ASSIGN_OR_RETURN(const size_t added, key.TakeVersionsOf(std::move(saved)));
    if (added == 0) {
      return absl::AlreadyExistsError(
          absl::StrCat("key \"", name, "\" already exists, with every version of the backup"));
    }
  } else {
    StoredKey put_back = std::exchange(key, {});
    key.last_number = put_back.last_number;
    ECSM_RETURN_IF_ERROR(key.Revive(std::move(saved)));
    if (put_back.exists()) ECSM_RETURN_IF_ERROR(key.TakeVersionsOf(std::move(put_back)).status());
  }
  ECSM_RETURN_IF_ERROR(GuardRestored(transaction, key));
  ECSM_RETURN_IF_ERROR(transaction.Put(key));
  ECSM_RETURN_IF_ERROR(
      transaction.writer().Append(name, {.time = transaction.now(), .operation = "restore"}));
  return std::move(key);
}

}  // namespace

absl::StatusOr<BackupReport> Backup(Store& store, const Sealer& sealer,
                                    const std::filesystem::path& file) {
  if (std::error_code ignored; std::filesystem::exists(file, ignored)) {
    return absl::AlreadyExistsError(file.string() + " already exists");
  }
  ECSM_ASSIGN_OR_RETURN(PendingFile pending, PendingFile::Start(file));
  ECSM_ASSIGN_OR_RETURN(const std::unique_ptr<Connection> copy,
                        ConnectToNewSqlite(pending.descriptor()));
  ECSM_RETURN_IF_ERROR(copy->Execute("BEGIN"));
  StoreHeader header;
  ECSM_RETURN_IF_ERROR(store.ReadSnapshot([&](StoreReader& reader) -> absl::Status {
    ECSM_ASSIGN_OR_RETURN(header, reader.Header());
    ECSM_RETURN_IF_ERROR(Migrate(*copy, 0, header.format));
    return CopyTables(reader.connection(), header.format, *copy, Copying::kEverything);
  }));
  header.home = "backup";  // So a server that is started on it knows that it has gone back.
  ECSM_RETURN_IF_ERROR(WriteHeader(*copy, header));
  ECSM_RETURN_IF_ERROR(copy->Execute("COMMIT"));

  BackupReport report;
  report.unopened = sealer.CheckMasterKey(header.master_key_id);
  StoreReader reader(*copy);
  ECSM_ASSIGN_OR_RETURN(report.survey,
                        SurveyStore(reader, report.unopened.ok() ? &sealer : nullptr));
  ECSM_RETURN_IF_ERROR(pending.CommitAsNew());
  return report;
}

absl::StatusOr<Survey> Restore(const Engine& engine, const std::filesystem::path& file,
                               const StoreLocation& location, bool is_final) {
  ECSM_ASSIGN_OR_RETURN(const std::unique_ptr<Store> backup, OpenBackup(file));
  const Sealer sealer(engine, location.MasterKeyFile());
  ECSM_ASSIGN_OR_RETURN(Survey survey, CheckStore(*backup, sealer));

  ECSM_ASSIGN_OR_RETURN(const std::unique_ptr<Store> store, OpenStore(location, FileUse::kCreate));
  ECSM_ASSIGN_OR_RETURN(const size_t format, store->Format());
  if (format > 0) ECSM_RETURN_IF_ERROR(store->Read(CheckEmpty));
  ECSM_RETURN_IF_ERROR(
      store->Upgrade([](StoreWriter& writer, size_t) { return CheckEmpty(writer); }));
  ECSM_RETURN_IF_ERROR(store->Write([&](StoreWriter& writer) {
    return KeyTransaction::Run(writer, sealer, [&](KeyTransaction& transaction) {
      return backup->ReadSnapshot(
          [&](StoreReader& reader) { return Fill(transaction, reader, is_final); });
    });
  }));
  return survey;
}

absl::Status RestoreKey(KeyStore& keys, const std::filesystem::path& file,
                        const std::string& name) {
  ECSM_ASSIGN_OR_RETURN(const std::unique_ptr<Store> backup, OpenBackup(file));
  std::optional<KeyRow> row;
  ECSM_RETURN_IF_ERROR(backup->Read([&](StoreReader& reader) -> absl::Status {
    ECSM_ASSIGN_OR_RETURN(row, reader.Get(name));
    return absl::OkStatus();
  }));
  if (!row || row->deleted) return Prefixed(file.string() + ": ", NoSuchKey(name));
  absl::StatusOr<StoredKey> saved = keys.sealer().Open(*row);
  if (!saved.ok()) return Prefixed(file.string() + ": ", saved.status());

  Committed committed;
  ECSM_RETURN_IF_ERROR(keys.Transact([&](KeyTransaction& transaction) -> absl::Status {
    ECSM_ASSIGN_OR_RETURN(StoredKey key, BringBack(transaction, *std::move(saved)));
    committed.key = std::make_shared<const StoredKey>(std::move(key));
    return absl::OkStatus();
  }));
  absl::Status confirmed;
  Confirmer(keys, [](const std::string&) {
  }).Await(committed, [&](const absl::StatusOr<Committed>& end) { confirmed = end.status(); });
  return confirmed;
}

}  // namespace ecsm::server
