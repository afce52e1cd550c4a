#include "ecsmd/store_flags.h"

#include <cstdlib>
#include <string>

#include "absl/flags/flag.h"
#include "support/status_macros.h"

ABSL_FLAG(std::string, data_dir, "",
          "Folder of the embedded key store. Default: $XDG_DATA_HOME/ecsm or ~/.local/share/ecsm.");
ABSL_FLAG(std::string, database_url, "",
          "Keep keys in PostgreSQL instead: postgresql://USER@HOST/DATABASE. Other users can read "
          "a command line, so put a URL with a password in --database_url_file.");
ABSL_FLAG(std::string, database_url_file, "", "File that holds the value of --database_url.");
ABSL_FLAG(std::string, master_key_file, "",
          "File with the key that encrypts the store. Default: master.key in --data_dir, which is "
          "made if the store is empty.");
ABSL_FLAG(std::string, master_key_uri, "",
          "The key in an HSM that wraps the master keys: "
          "pkcs11:token=LABEL;object=LABEL?module-path=FILE&pin-source=FILE. Further URIs, after "
          "spaces, only unwrap.");

namespace ecsm::server {
namespace {

absl::StatusOr<std::filesystem::path> UserDataFolder() {
  if (const char* data = std::getenv("XDG_DATA_HOME"); data != nullptr && *data == '/') return data;
  if (const char* home = std::getenv("HOME"); home != nullptr && *home != '\0') {
    return std::filesystem::path(home) / ".local/share";
  }
  return absl::InvalidArgumentError("HOME is not set, so --data_dir is needed");
}

}  // namespace

bool FlagsNameAStore() {
  return !absl::GetFlag(FLAGS_data_dir).empty() || !absl::GetFlag(FLAGS_database_url).empty() ||
         !absl::GetFlag(FLAGS_database_url_file).empty();
}

absl::StatusOr<StoreLocation> StoreLocationFromFlags() {
  StoreLocation location = {absl::GetFlag(FLAGS_data_dir), absl::GetFlag(FLAGS_database_url),
                            absl::GetFlag(FLAGS_master_key_file)};
  if (const std::string file = absl::GetFlag(FLAGS_database_url_file); !file.empty()) {
    if (!location.embedded()) {
      return absl::InvalidArgumentError("give --database_url or --database_url_file, not both");
    }
    location.database_url_file = file;
    ECSM_ASSIGN_OR_RETURN(location.database_url, ReadDatabaseUrl(file));
  }
  if (location.embedded() && location.data_dir.empty()) {
    ECSM_ASSIGN_OR_RETURN(const std::filesystem::path folder, UserDataFolder());
    location.data_dir = folder / "ecsm";
  }
  return location;
}

absl::StatusOr<Hsm> HsmFromFlags(const StoreLocation& location) {
  absl::StatusOr<Hsm> hsm = Hsm::Create(absl::GetFlag(FLAGS_master_key_uri), location.data_dir);
  if (!hsm.ok()) return Prefixed("--master_key_uri: ", hsm.status());
  return hsm;
}

}  // namespace ecsm::server
