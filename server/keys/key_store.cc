#include "keys/key_store.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "keys/master_key.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

// Keeps a page, with a PEM for every version, well below gRPC's 4 MiB.
constexpr size_t kMaxVersionsInPage = 2000;

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenStore(const StoreLocation& location) {
  if (!location.embedded()) return Store::OpenPostgres(location.database_url);
  ECSM_RETURN_IF_ERROR(MakePrivateFolder(location.data_dir));
  absl::StatusOr<std::unique_ptr<Store>> store = Store::OpenSqlite(location.DatabaseFile());
  if (!store.ok()) return Prefixed(location.DatabaseFile().string() + ": ", store.status());
  return store;
}

absl::StatusOr<std::unique_ptr<KeyStore>> KeyStore::Open(const Engine& engine,
                                                         const StoreLocation& location) {
  if (!location.master_key_file.empty()) {
    ECSM_RETURN_IF_ERROR(ReadMasterKeyFile(location.master_key_file).status());
  } else if (!location.embedded()) {
    return absl::InvalidArgumentError(
        "PostgreSQL needs --master_key_file; make one with `ecsm-admin init-master-key`");
  }
  ECSM_ASSIGN_OR_RETURN(std::unique_ptr<Store> store, OpenStore(location));
  std::unique_ptr<KeyStore> key_store(new KeyStore(std::move(store), engine, location));
  ECSM_RETURN_IF_ERROR(key_store->BindMasterKey(location));
  return key_store;
}

absl::Status KeyStore::BindMasterKey(const StoreLocation& location) {
  // The usual case writes nothing, so a server starts and signs even on a full disk.
  absl::Status bound = store_->Read([&](StoreReader& reader) -> absl::Status {
    ECSM_ASSIGN_OR_RETURN(const StoreHeader header, reader.Header());
    return sealer_.CheckMasterKey(header.master_key_id);
  });
  if (!absl::IsFailedPrecondition(bound)) return bound;

  return store_->Write([&](StoreWriter& writer) -> absl::Status {
    ECSM_ASSIGN_OR_RETURN(const bool empty, writer.IsEmpty());
    // Replicas must agree on the master key even before the first key is made.
    if (!empty || (!location.embedded() && !writer.master_key_id().empty())) {
      absl::Status status = sealer_.CheckMasterKey(writer.master_key_id());
      if (status.ok() || !location.master_key_file.empty()) return status;
      return Prefixed("the store holds keys, so it needs its --master_key_file: ", status);
    }
    if (location.master_key_file.empty()) {
      const absl::Status made = CreateMasterKeyFile(location.MasterKeyFile());
      if (!made.ok() && !absl::IsAlreadyExists(made)) return made;
      made_master_key_ = made.ok();
    }
    ECSM_ASSIGN_OR_RETURN(const std::string id, sealer_.NewestMasterKeyId());
    return writer.SetMasterKeyId(id);
  });
}

absl::StatusOr<StoredKey> KeyStore::Load(StoreReader& reader, std::string_view name) const {
  ECSM_ASSIGN_OR_RETURN(const std::optional<KeyRow> row, reader.Get(name));
  if (row) return sealer_.Open(*row);
  StoredKey unused;
  unused.name = name;
  return unused;
}

absl::StatusOr<StoredKey> KeyStore::Get(std::string_view name) {
  absl::StatusOr<StoredKey> key;
  ECSM_RETURN_IF_ERROR(store_->Read([&](StoreReader& reader) {
    key = Load(reader, name);
    return key.status();
  }));
  if (!key->exists()) return NoSuchKey(name);
  return key;
}

absl::StatusOr<KeyPage> KeyStore::List(std::vector<NameRange> ranges, std::string after,
                                       size_t limit) {
  // One row beyond the limit tells whether there is another page.
  std::vector<KeyRow> rows;
  std::ranges::sort(ranges, {}, &NameRange::first);
  ECSM_RETURN_IF_ERROR(store_->Read([&](StoreReader& reader) -> absl::Status {
    for (const NameRange& range : ranges) {
      if (rows.size() > limit) break;
      ECSM_ASSIGN_OR_RETURN(
          std::vector<KeyRow> more,
          reader.List(range.After(after), StoreReader::Rows::kLive, limit + 1 - rows.size()));
      std::ranges::move(more, std::back_inserter(rows));
      if (!rows.empty()) after = rows.back().name;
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
    if (key.ok()) {
      versions += key->versions.size();
      page.keys.push_back(*std::move(key));
    } else {
      page.unreadable.push_back(absl::CHexEscape(rows[i].name));
    }
  }
  return page;
}

absl::StatusOr<StoredKey> KeyStore::Update(std::string_view name,
                                           absl::FunctionRef<absl::Status(StoredKey&)> change) {
  StoredKey key;
  ECSM_RETURN_IF_ERROR(store_->Write([&](StoreWriter& writer) -> absl::Status {
    ECSM_ASSIGN_OR_RETURN(key, Load(writer, name));
    ECSM_RETURN_IF_ERROR(change(key));
    ECSM_ASSIGN_OR_RETURN(const KeyRow row, sealer_.Seal(key, writer.master_key_id()));
    return writer.Put(row);
  }));
  return key;
}

}  // namespace ecsm::server
