#include "keys/backup.h"

#include <future>
#include <limits>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "keys/confirmer.h"
#include "keys/migration.h"
#include "keys/twin_scalars.h"
#include "store/schema.h"
#include "store/uses.h"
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

// What a backup knows of one key.
struct SavedKey {
  StoredKey key;
  ListedScalar first = {};  // Only a key's first version can have been imported.
  Commit commit = {};       // The backup's.
};

// The key that has the name, or else the one that was deleted last.
absl::StatusOr<StoredKey> LatestKey(StoreReader& backup, const Sealer& sealer,
                                    const std::string& name) {
  ECSM_ASSIGN_OR_RETURN(const std::vector<KeyRow> rows,
                        backup.ListAll(NameRange::Only(name), std::numeric_limits<int64_t>::max()));
  if (!rows.empty() && !rows.front().deleted) return sealer.Open(rows.front());
  for (const KeyRow& row : std::views::reverse(rows)) {
    ECSM_ASSIGN_OR_RETURN(StoredKey key, sealer.Open(row));
    if (key.deletion && key.deletion->version == 0) return key;
  }
  return NoSuchKey(name);
}

absl::StatusOr<SavedKey> ReadSavedKey(StoreReader& backup, const Sealer& sealer,
                                      const std::string& name) {
  ECSM_ASSIGN_OR_RETURN(const StoreHeader header, backup.Header());
  ECSM_ASSIGN_OR_RETURN(StoredKey key, LatestKey(backup, sealer, name));
  SavedKey saved = {.key = std::move(key), .commit = header.commit};
  if (!CouldShareNonces(saved.key)) return saved;
  auto& [digest, curves] = saved.first;
  digest = DigestOf(saved.key.versions.front());
  if (header.format == 1) {
    ECSM_ASSIGN_OR_RETURN(const std::set<ScalarDigest> twins, TwinsInFormat1(backup, sealer));
    curves = {static_cast<int>(saved.key.curve)};
    if (twins.contains(digest)) curves.push_back(kSomeOtherCurve);
  } else {
    ECSM_ASSIGN_OR_RETURN(curves, backup.CurvesOfScalar(AsText(digest)));
  }
  return saved;
}

// The name's latest state, as far as it can be made out. Unless `has_all_numbers`, the key may have
// had versions in another store that this one knows nothing of.
absl::StatusOr<KeyTransaction::Found> Remains(KeyTransaction& transaction, const std::string& name,
                                              bool has_all_numbers) {
  absl::StatusOr<KeyTransaction::Found> found = transaction.Find(name);
  if (absl::IsDataLoss(found.status())) {
    found = KeyTransaction::Found{{}, found.status()};
    found->key.name = name;
  }
  ECSM_RETURN_IF_ERROR(found.status());
  uint32_t& spent = found->key.last_number;
  if (!found->fault.ok()) {
    // The row no longer says which numbers are spent, but the history may.
    ECSM_ASSIGN_OR_RETURN(const uint32_t made, transaction.writer().LastVersionMade(name));
    spent = std::max(spent, made);
    has_all_numbers = has_all_numbers && made != 0;
  }
  if (!has_all_numbers) spent = std::max(spent, VersionClock(absl::Now()));
  return found;
}

absl::StatusOr<StoredKey> BringBack(KeyTransaction& transaction, SavedKey saved, bool is_final) {
  const std::string name = saved.key.name;
  StoreWriter& writer = transaction.writer();
  ECSM_ASSIGN_OR_RETURN(const auto descent, writer.Trace(saved.commit, writer.header().commit));
  const bool is_of_this_store = descent == StoreReader::Descent::kFollows;
  ECSM_ASSIGN_OR_RETURN(KeyTransaction::Found found,
                        Remains(transaction, name, is_final || is_of_this_store));
  StoredKey& key = found.key;
  if (key.exists() && found.fault.ok()) {
    ECSM_ASSIGN_OR_RETURN(const size_t added, key.TakeVersionsOf(std::move(saved.key)));
    if (added == 0) {
      return absl::AlreadyExistsError(
          absl::StrCat("key \"", name, "\" already exists, with every version of the backup"));
    }
  } else {
    StoredKey put_back = std::exchange(key, {});
    key.last_number = put_back.last_number;
    ECSM_RETURN_IF_ERROR(key.Revive(std::move(saved.key)));
    if (put_back.exists()) ECSM_RETURN_IF_ERROR(key.TakeVersionsOf(std::move(put_back)).status());
  }
  ECSM_RETURN_IF_ERROR(GuardRestored(transaction, key, saved.first));
  ECSM_RETURN_IF_ERROR(transaction.Put(key));
  if (!is_of_this_store) {
    ECSM_RETURN_IF_ERROR(MarkUsesUnknown(writer.connection(), name, transaction.now()));
  }
  ECSM_RETURN_IF_ERROR(writer.Append(name, {.time = transaction.now(), .operation = "restore"}));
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

absl::Status RestoreKey(KeyStore& keys, const std::filesystem::path& file, const std::string& name,
                        bool is_final) {
  ECSM_ASSIGN_OR_RETURN(const std::unique_ptr<Store> backup, OpenBackup(file));
  absl::StatusOr<SavedKey> saved;
  const absl::Status read = backup->Read([&](StoreReader& reader) {
    saved = ReadSavedKey(reader, keys.sealer(), name);
    return saved.status();
  });
  if (!read.ok()) return Prefixed(file.string() + ": ", read);

  Committed committed;
  ECSM_RETURN_IF_ERROR(keys.Transact([&](KeyTransaction& transaction) -> absl::Status {
    ECSM_ASSIGN_OR_RETURN(StoredKey key, BringBack(transaction, *std::move(saved), is_final));
    committed.key = std::make_shared<const StoredKey>(std::move(key));
    return absl::OkStatus();
  }));
  std::promise<absl::Status> confirmed;
  Confirmer confirmer(keys, /*forget=*/[](const std::string&) {});
  confirmer.Await(committed,
                  [&](const absl::StatusOr<Committed>& end) { confirmed.set_value(end.status()); });
  return confirmed.get_future().get();
}

}  // namespace ecsm::server
