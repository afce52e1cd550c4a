#include "keys/maintenance.h"

#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "store/schema.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

// Returns the number of keys. `from` sees a snapshot.
absl::StatusOr<size_t> CopyRows(StoreReader& from, Store& to) {
  size_t keys = 0;
  ECSM_RETURN_IF_ERROR(to.Write([&](StoreWriter& writer) -> absl::Status {
    ECSM_ASSIGN_OR_RETURN(const bool empty, writer.IsEmpty());
    if (!empty) {
      return absl::FailedPreconditionError(
          "the store is not empty; restore into a new folder or database");
    }
    ECSM_ASSIGN_OR_RETURN(const StoreHeader header, from.Header());
    ECSM_RETURN_IF_ERROR(writer.SetMasterKeyId(header.master_key_id));
    return from.ForEachPage([&](const std::vector<KeyRow>& page) {
      for (const KeyRow& row : page) {
        ECSM_RETURN_IF_ERROR(writer.Put(row));
        if (!row.deleted) ++keys;
      }
      return absl::OkStatus();
    });
  }));
  return keys;
}

absl::Status CheckIsBackup(const std::filesystem::path& file) {
  ECSM_ASSIGN_OR_RETURN(const std::unique_ptr<Connection> connection, ConnectToSqlite(file));
  ECSM_ASSIGN_OR_RETURN(const size_t format, ReadFormat(*connection, Migrations()));
  return format > 0 ? absl::OkStatus() : absl::InvalidArgumentError("not a backup of ecsm");
}

absl::Status Reseal(const Sealer& sealer, StoreWriter& writer, const std::string& name) {
  // Read again under the lock, because a server may have changed the key since it was listed.
  ECSM_ASSIGN_OR_RETURN(const std::optional<KeyRow> row, writer.Get(name));
  if (!row || row->master_key_id == writer.master_key_id()) return absl::OkStatus();
  const absl::StatusOr<StoredKey> key = sealer.Open(*row);
  if (!key.ok()) return absl::OkStatus();  // The survey that follows reports it.
  ECSM_ASSIGN_OR_RETURN(const KeyRow resealed, sealer.Seal(*key, writer.master_key_id()));
  return writer.Put(resealed);
}

}  // namespace

absl::Status CheckStoreIsCurrent(const StoreLocation& location) {
  const std::string place = location.embedded() ? location.DatabaseFile().string() : "the database";
  absl::Status missing = absl::NotFoundError("there is no key store in " + place);
  if (location.embedded() && access(place.c_str(), F_OK) != 0) return missing;
  ECSM_ASSIGN_OR_RETURN(
      const std::unique_ptr<Connection> connection,
      location.embedded() ? ConnectToSqlite(place) : ConnectToPostgres(location.database_url));
  ECSM_ASSIGN_OR_RETURN(const size_t format, ReadFormat(*connection, Migrations()));
  if (format == Migrations().size()) return absl::OkStatus();
  if (format == 0) return missing;
  return absl::FailedPreconditionError(
      "the key store has an older format; use the ecsm-admin of its servers' version");
}

absl::StatusOr<Survey> CheckStore(KeyStore& key_store) {
  Survey survey;
  ECSM_RETURN_IF_ERROR(key_store.store().Read([&](StoreReader& reader) {
    return reader.ForEachPage([&](const std::vector<KeyRow>& page) {
      for (const KeyRow& row : page) {
        const absl::StatusOr<StoredKey> key = key_store.sealer().Open(row);
        if (!key.ok()) survey.unreadable.push_back(key.status());
        if (key.ok() && key->exists()) ++survey.keys;
      }
      return absl::OkStatus();
    });
  }));
  return survey;
}

absl::StatusOr<size_t> Backup(Store& store, const std::filesystem::path& file) {
  ECSM_ASSIGN_OR_RETURN(PendingFile pending, PendingFile::Start(file));
  size_t keys = 0;
  ECSM_RETURN_IF_ERROR(store.ReadSnapshot([&](StoreReader& reader) -> absl::Status {
    ECSM_ASSIGN_OR_RETURN(const std::unique_ptr<Store> copy, Store::OpenSqlite(pending.draft()));
    ECSM_ASSIGN_OR_RETURN(keys, CopyRows(reader, *copy));
    return absl::OkStatus();
  }));
  {
    // Folds the write-ahead log into the file, or fails. The result opens on read-only media too.
    ECSM_ASSIGN_OR_RETURN(const std::unique_ptr<Connection> copy, ConnectToSqlite(pending.draft()));
    ECSM_RETURN_IF_ERROR(copy->Execute("PRAGMA journal_mode = DELETE"));
  }
  ECSM_RETURN_IF_ERROR(pending.CommitAsNew());
  return keys;
}

absl::Status Restore(const Engine& engine, const std::filesystem::path& file,
                     const StoreLocation& location) {
  if (const absl::Status status = CheckIsBackup(file); !status.ok()) {
    return Prefixed(file.string() + ": ", status);
  }
  ECSM_ASSIGN_OR_RETURN(const std::unique_ptr<Store> backup, Store::OpenSqlite(file));
  return backup->ReadSnapshot([&](StoreReader& reader) -> absl::Status {
    ECSM_ASSIGN_OR_RETURN(const StoreHeader header, reader.Header());
    ECSM_RETURN_IF_ERROR(
        Sealer(engine, location.MasterKeyFile()).CheckMasterKey(header.master_key_id));
    ECSM_ASSIGN_OR_RETURN(const std::unique_ptr<Store> store, OpenStore(location));
    return CopyRows(reader, *store).status();
  });
}

absl::StatusOr<Survey> RotateMasterKey(KeyStore& key_store) {
  ECSM_ASSIGN_OR_RETURN(const std::string id, key_store.sealer().NewestMasterKeyId());
  // From this commit on, every server seals with the new key.
  ECSM_RETURN_IF_ERROR(
      key_store.store().Write([&](StoreWriter& writer) { return writer.SetMasterKeyId(id); }));

  ECSM_RETURN_IF_ERROR(key_store.store().Read([&](StoreReader& reader) {
    return reader.ForEachPage([&](const std::vector<KeyRow>& page) {
      const absl::Time start = absl::Now();
      const absl::Status status = key_store.store().Write([&](StoreWriter& writer) {
        for (const KeyRow& row : page) {
          ECSM_RETURN_IF_ERROR(Reseal(key_store.sealer(), writer, row.name));
        }
        return absl::OkStatus();
      });
      // SQLite's lock is not fair. Leaving it free half of the time lets servers write too.
      absl::SleepFor(absl::Now() - start);
      return status;
    });
  }));
  return CheckStore(key_store);
}

}  // namespace ecsm::server
