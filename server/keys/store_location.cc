#include "keys/store_location.h"

#include "support/files.h"
#include "support/status_macros.h"

namespace ecsm::server {

absl::StatusOr<std::string> ReadDatabaseUrl(const std::filesystem::path& file) {
  ECSM_ASSIGN_OR_RETURN(const SecretString text, ReadTextFile(file));
  const std::string_view url = Trimmed(text.Reveal());
  if (url.empty()) return absl::InvalidArgumentError(file.string() + " is empty");
  return std::string(url);
}

absl::StatusOr<std::unique_ptr<Store>> OpenStore(const StoreLocation& location, FileUse use) {
  if (!location.embedded()) {
    return std::make_unique<Store>(OpenPostgres([location]() -> absl::StatusOr<std::string> {
      if (location.database_url_file.empty()) return location.database_url;
      return ReadDatabaseUrl(location.database_url_file).value_or(location.database_url);
    }));
  }
  if (use == FileUse::kCreate) ECSM_RETURN_IF_ERROR(MakePrivateFolder(location.data_dir));
  ECSM_ASSIGN_OR_RETURN(std::unique_ptr<Database> file, OpenSqlite(location.DatabaseFile(), use));
  return std::make_unique<Store>(std::move(file));
}

absl::StatusOr<std::unique_ptr<Store>> OpenExistingStore(const StoreLocation& location,
                                                         FileUse use) {
  absl::StatusOr<std::unique_ptr<Store>> store = OpenStore(location, use);
  if (store.ok()) {
    ECSM_ASSIGN_OR_RETURN(const size_t format, (*store)->Format());
    if (format > 0) return store;
  } else if (!absl::IsNotFound(store.status())) {
    return store;
  }
  return absl::NotFoundError("there is no key store in " + location.Place());
}

}  // namespace ecsm::server
