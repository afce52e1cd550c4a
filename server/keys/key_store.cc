#include "keys/key_store.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "keys/migration.h"
#include "store/schema.h"
#include "support/refusal.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

// Keeps a page, with a PEM for every version and with certificates, well below gRPC's 4 MiB.
constexpr size_t kMaxVersionsInPage = 2000;

// Only in the first seconds after a restore can numbers get ahead of their clock.
void KeepBehindVersionClock(uint32_t number) {
  const absl::Time limit = absl::Now() + absl::Milliseconds(300);
  if (number > VersionClock(limit)) return;  // The clock is wrong, and waiting would not help.
  while (number > VersionClock(absl::Now()) && absl::Now() < limit) {
    absl::SleepFor(absl::Milliseconds(10));
  }
}

// The version that an earlier change under this request id was about, if there was one.
absl::StatusOr<std::optional<uint32_t>> Earlier(StoreReader& reader, const KeyChange& change) {
  const HistoryEntry& origin = change.origin;
  std::optional<uint32_t> version;
  if (origin.request_id.empty()) return version;
  ECSM_ASSIGN_OR_RETURN(const std::vector<HistoryEntry> entries,
                        reader.HistoryOfRequest(change.name, origin.request_id));
  for (const HistoryEntry& entry : entries) {
    if (entry.identity != origin.identity) continue;
    if (entry.request != origin.request) {
      return BadField("request_id", "was used for a different change to this key");
    }
    version = std::max(version.value_or(0), entry.version);
  }
  return version;
}

}  // namespace

KeyStore::Opened KeyStore::Start(const Engine& engine, const StoreLocation& location, FileUse use) {
  if (!location.master_key_file.empty()) {
    ECSM_RETURN_IF_ERROR(ReadMasterKeyFile(location.master_key_file).status());
  } else if (!location.embedded()) {
    return absl::InvalidArgumentError(
        "PostgreSQL needs --master_key_file; make one with `ecsm-admin init-master-key`");
  }
  ECSM_ASSIGN_OR_RETURN(std::unique_ptr<Store> store,
                        (use == FileUse::kCreate ? OpenStore : OpenExistingStore)(location, use));
  std::unique_ptr<KeyStore> self(new KeyStore(std::move(store), engine, location));
  if (location.embedded()) {
    const std::filesystem::path file = std::filesystem::weakly_canonical(location.DatabaseFile());
    ECSM_ASSIGN_OR_RETURN(self->leases_, LeasesInFolder(file.parent_path()));
  } else {
    self->leases_ = LeasesInTable(*self->store_);
  }
  return self;
}

KeyStore::Opened KeyStore::Open(const Engine& engine, const StoreLocation& location,
                                absl::Duration older_servers_grace) {
  ECSM_ASSIGN_OR_RETURN(std::unique_ptr<KeyStore> self, Start(engine, location, FileUse::kCreate));
  const absl::Status prepared = self->Prepare(older_servers_grace);
  if (prepared.ok()) return self;
  return location.embedded() ? Prefixed(location.Place() + ": ", prepared) : prepared;
}

KeyStore::Opened KeyStore::OpenCurrent(const Engine& engine, const StoreLocation& location) {
  ECSM_ASSIGN_OR_RETURN(std::unique_ptr<KeyStore> self, Start(engine, location, FileUse::kWrite));
  ECSM_ASSIGN_OR_RETURN(const StoreHeader header, self->store_->Header());
  if (header.format != kStoreFormat) {
    return absl::FailedPreconditionError(
        "the key store has an older format; upgrade its servers first, or use their ecsm-admin");
  }
  ECSM_RETURN_IF_ERROR(self->sealer_.CheckMasterKey(header.master_key_id));
  return self;
}

absl::Status KeyStore::Prepare(absl::Duration older_servers_grace) {
  // The usual case writes nothing, so a server starts and signs even on a full disk.
  ECSM_ASSIGN_OR_RETURN(const size_t format, store_->Format());
  absl::StatusOr<bool> bound = false;
  if (format > 0) {
    ECSM_RETURN_IF_ERROR(store_->Read([&](StoreReader& reader) {
      bound = IsBound(reader);
      return bound.status();
    }));
  }
  if (format == kStoreFormat && *bound) return absl::OkStatus();

  ECSM_RETURN_IF_ERROR(store_->Upgrade([&](StoreWriter& writer, size_t from) {
    return KeyTransaction::Run(writer, sealer_, [&](KeyTransaction& transaction) {
      ECSM_RETURN_IF_ERROR(Bind(transaction));
      migrated_ = from > 0;
      if (!migrated_) return absl::OkStatus();
      spdlog::info("migrating the key store from format {}, which opens every key", from);
      ECSM_RETURN_IF_ERROR(AdoptFormat1Keys(transaction));
      return LeaseForOlderServers(writer.connection(), older_servers_grace);
    });
  }));
  return Transact([this](KeyTransaction& transaction) {
    transaction.writer().needless = true;
    return Bind(transaction);
  });
}

absl::StatusOr<bool> KeyStore::IsBound(StoreReader& reader) {
  ECSM_ASSIGN_OR_RETURN(const StoreHeader header, reader.Header());
  absl::Status status = sealer_.CheckMasterKey(header.master_key_id);
  if (status.ok()) return true;
  ECSM_ASSIGN_OR_RETURN(const bool empty, reader.IsEmpty());
  // Replicas must agree on the master key even before the first key is made.
  if (empty && (location_.embedded() || header.master_key_id.empty())) return false;
  if (!location_.master_key_file.empty()) return status;
  return Prefixed("the store holds keys, so it needs its --master_key_file: ", status);
}

absl::Status KeyStore::Bind(KeyTransaction& transaction) {
  StoreWriter& writer = transaction.writer();
  ECSM_ASSIGN_OR_RETURN(const bool bound, IsBound(writer));
  if (bound) return absl::OkStatus();
  if (location_.master_key_file.empty()) {
    const absl::Status made = CreateMasterKeyFile(location_.MasterKeyFile());
    if (!made.ok() && !absl::IsAlreadyExists(made)) return made;
    made_master_key_ = made.ok();
  }
  ECSM_ASSIGN_OR_RETURN(const std::vector<std::string> ids, sealer_.MasterKeyIds());
  writer.header().master_key_id = ids.back();
  writer.needless = false;
  return transaction.ListEveryRow();
}

absl::StatusOr<StoredKey> KeyStore::Get(std::string_view name) {
  std::optional<KeyRow> row;
  ECSM_RETURN_IF_ERROR(store_->Read([&](StoreReader& reader) -> absl::Status {
    ECSM_ASSIGN_OR_RETURN(row, reader.Get(name));
    return absl::OkStatus();
  }));
  if (!row) return NoSuchKey(name);
  absl::StatusOr<StoredKey> key = sealer_.Open(*row);
  return key.ok() && !key->exists() ? NoSuchKey(name) : std::move(key);
}

absl::StatusOr<StoredKey> KeyStore::GetPublished(const std::string& name) {
  std::vector<KeyRow> rows;
  ECSM_RETURN_IF_ERROR(store_->Read([&](StoreReader& reader) -> absl::Status {
    ECSM_ASSIGN_OR_RETURN(
        rows, reader.ListIndexed({std::string(kPublishedTag)}, NameRange::Only(name), 1));
    return absl::OkStatus();
  }));
  if (rows.empty()) return NoSuchKey(name);
  absl::StatusOr<StoredKey> key = sealer_.Open(rows.front());
  const bool withheld = key.ok() && (!key->exists() || !key->published || key->deletion);
  return withheld ? NoSuchKey(name) : std::move(key);
}

absl::StatusOr<KeyPage> KeyStore::List(KeyQuery query) {
  const size_t limit = query.limit;
  const bool deleted = query.which == KeyQuery::Which::kDeleted;
  const std::vector<std::string> tags =
      deleted ? std::vector{std::string(kDeletedTag)} : TagsOf(query.labels);
  // One row beyond the limit tells whether there is another page.
  std::vector<KeyRow> rows;
  std::ranges::sort(query.ranges, {}, &NameRange::first);
  ECSM_RETURN_IF_ERROR(store_->Read([&](StoreReader& reader) -> absl::Status {
    for (const NameRange& range : query.ranges) {
      if (rows.size() > limit) break;
      const size_t room = limit + 1 - rows.size();
      const NameRange rest = range.After(query.after);
      ECSM_ASSIGN_OR_RETURN(std::vector<KeyRow> more, tags.empty()
                                                          ? reader.ListLive(rest, room)
                                                          : reader.ListIndexed(tags, rest, room));
      std::ranges::move(more, std::back_inserter(rows));
      if (!rows.empty()) query.after = rows.back().name;
    }
    return absl::OkStatus();
  }));

  KeyPage page;
  size_t versions = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (i == limit || versions >= kMaxVersionsInPage) {
      page.continue_after = rows[i - 1].name;
      break;
    }
    absl::StatusOr<StoredKey> key = sealer_.Open(rows[i]);
    if (!key.ok()) {
      page.unreadable.push_back(absl::CHexEscape(KeyNameIn(rows[i].name)));
    } else if (key->deletion.has_value() == deleted && key->exists() &&
               std::ranges::includes(key->details.labels, query.labels)) {
      versions += key->weight();
      page.keys.push_back(*std::move(key));
    }
  }
  return page;
}

absl::StatusOr<HistoryPage> KeyStore::History(std::string_view name, int64_t after, size_t limit) {
  HistoryPage page;
  ECSM_RETURN_IF_ERROR(store_->Read([&](StoreReader& reader) -> absl::Status {
    ECSM_ASSIGN_OR_RETURN(page.entries, reader.HistoryAfter(name, after, limit + 1));
    if (!page.entries.empty() || after > 0) return absl::OkStatus();
    // A key from format 1 has no entries until it is changed.
    ECSM_ASSIGN_OR_RETURN(const std::optional<KeyRow> row, reader.Get(name));
    return row ? absl::OkStatus() : NoSuchKey(name);
  }));
  if (page.entries.size() > limit) {
    page.entries.pop_back();
    page.continue_after = absl::StrCat(page.entries.back().number);
  }
  return page;
}

absl::Status KeyStore::Transact(absl::FunctionRef<absl::Status(KeyTransaction&)> body) {
  bool went_back = false;
  ECSM_RETURN_IF_ERROR(store_->Write([&](StoreWriter& writer) {
    went_back = writer.went_back;
    return KeyTransaction::Run(writer, sealer_, body);
  }));
  if (went_back) {
    ++setbacks_;
    spdlog::warn("the key store was restored or has gone back; repeat any changes that it lost");
  }
  return absl::OkStatus();
}

absl::StatusOr<Committed> KeyStore::Apply(const KeyChange& change) {
  Committed committed;
  bool destroyed_keys = false;
  ECSM_RETURN_IF_ERROR(Transact([&](KeyTransaction& transaction) -> absl::Status {
    ECSM_ASSIGN_OR_RETURN(committed, Apply(transaction, change));
    destroyed_keys = transaction.destroyed_keys;
    return absl::OkStatus();
  }));
  // Absence is never cached, so there is nothing to confirm about a name that is new.
  committed.needs_confirming =
      change.sort != KeyChange::Sort::kCreates || committed.key->has_pending();
  if (destroyed_keys || (committed.repeated && change.sort == KeyChange::Sort::kRemoves)) {
    committed.wiping = Wipe(Pace::kCallerWaits);
  }
  return committed;
}

absl::StatusOr<Committed> KeyStore::Apply(KeyTransaction& transaction, const KeyChange& change) {
  StoreWriter& writer = transaction.writer();
  ECSM_ASSIGN_OR_RETURN(KeyTransaction::Found found, transaction.Find(change.name));
  StoredKey& key = found.key;
  if (change.sort != KeyChange::Sort::kDisables || !key.exists()) {
    ECSM_RETURN_IF_ERROR(found.fault);
    // What is sealed with a master key that only this process still has would be lost with it.
    ECSM_RETURN_IF_ERROR(sealer_.CheckMasterKey(writer.header().master_key_id));
  }
  ECSM_ASSIGN_OR_RETURN(const std::optional<uint32_t> earlier, Earlier(writer, change));
  if (earlier) {
    writer.needless = true;
    return Committed{std::make_shared<const StoredKey>(std::move(key)), *earlier, true};
  }

  const uint32_t spent = key.last_number = std::max(key.last_number, writer.header().number_floor);
  ECSM_ASSIGN_OR_RETURN(const uint32_t version, change.edit(transaction, key));
  if (key.last_number > spent) KeepBehindVersionClock(key.last_number);
  if (change.sort == KeyChange::Sort::kCreates && writer.header().unconfirmed_setback != 0) {
    // The name only looks new: a server may still have a key of that name that the store lost.
    key.versions.back().pending_since = kThisRevision;
  }
  ECSM_RETURN_IF_ERROR(found.fault.ok() ? transaction.Put(key) : transaction.PutUnlisted(key));
  for (const KeyOperation& operation : change.operations) {
    HistoryEntry entry = change.origin;
    entry.time = transaction.now();
    entry.operation = operation.name;
    entry.version = operation.has_version ? version : 0;
    ECSM_RETURN_IF_ERROR(writer.Append(change.name, entry));
  }
  return Committed{std::make_shared<const StoredKey>(std::move(key)), version};
}

absl::StatusOr<StoredKey> KeyStore::Confirm(const std::string& name, int64_t revision) {
  StoredKey key;
  ECSM_RETURN_IF_ERROR(Transact([&](KeyTransaction& transaction) -> absl::Status {
    ECSM_ASSIGN_OR_RETURN(key, transaction.Get(name));
    if (key.Confirm(revision)) return transaction.Put(key);
    transaction.writer().needless = true;
    return absl::OkStatus();
  }));
  return key;
}

absl::Status KeyStore::Wipe(Pace pace) {
  const Lock lock(wiping_);
  ECSM_ASSIGN_OR_RETURN(const StoreHeader header, store_->Header());
  if (header.unwiped == 0) return absl::OkStatus();
  ECSM_ASSIGN_OR_RETURN(const bool finished, store_->database().Wipe(pace));
  // If this fails, the work is merely done again.
  if (finished) ClearMark(&StoreHeader::unwiped, header.unwiped).IgnoreError();
  return absl::OkStatus();
}

absl::Status KeyStore::ClearMark(int64_t StoreHeader::* mark, int64_t revision) {
  return Transact([&](KeyTransaction& transaction) {
    StoreWriter& writer = transaction.writer();
    writer.needless = writer.header().*mark != revision;
    if (!writer.needless) writer.header().*mark = 0;
    return absl::OkStatus();
  });
}

}  // namespace ecsm::server
