#include "store/schema.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "support/status_macros.h"
#include "support/text.h"

namespace ecsm::server {

// Released steps never change: add one.
std::span<const Migration> Migrations() {
  static const std::vector<Migration> steps = {{
      "CREATE TABLE ecsm_store (format BIGINT NOT NULL, master_key_id TEXT NOT NULL, "
      "revision BIGINT NOT NULL)",
      "INSERT INTO ecsm_store VALUES (0, '', 0)",
      "CREATE TABLE ecsm_keys (name {name} PRIMARY KEY, deleted BIGINT NOT NULL, "
      "master_key_id TEXT NOT NULL, sealed BYTEA NOT NULL, revision BIGINT NOT NULL)",
      "CREATE INDEX ecsm_keys_by_revision ON ecsm_keys (revision)",
  }};
  return steps;
}

absl::StatusOr<size_t> ReadFormat(Connection& connection, std::span<const Migration> steps) {
  ECSM_ASSIGN_OR_RETURN(const bool exists, connection.HasTable("ecsm_store"));
  if (!exists) return 0;
  ECSM_ASSIGN_OR_RETURN(const SqlRows rows, connection.Query("SELECT format FROM ecsm_store", {}));
  size_t format = 0;
  if (rows.size() != 1 || !absl::SimpleAtoi(rows[0][0], &format)) {
    return absl::DataLossError("key store: the table ecsm_store is damaged");
  }
  if (format > steps.size()) {
    return absl::FailedPreconditionError(absl::StrCat("key store: it has format ", format,
                                                      ", from a newer ecsm; this one reads up to ",
                                                      steps.size(), ", and has left it untouched"));
  }
  return format;
}

absl::Status Migrate(Connection& connection, std::span<const Migration> steps) {
  ECSM_ASSIGN_OR_RETURN(size_t format, ReadFormat(connection, steps));
  if (format == steps.size()) return absl::OkStatus();

  ECSM_RETURN_IF_ERROR(connection.BeginWrite());
  // Another server may have got there first.
  ECSM_ASSIGN_OR_RETURN(format, ReadFormat(connection, steps));
  for (const Migration& step : steps.subspan(format)) {
    for (const std::string_view sql : step) {
      ECSM_RETURN_IF_ERROR(connection.Execute(
          absl::StrReplaceAll(Absl(sql), {{"{name}", Absl(connection.ByteOrderedText())}})));
    }
  }
  ECSM_RETURN_IF_ERROR(connection.Execute("UPDATE ecsm_store SET format = $1",
                                          {static_cast<int64_t>(steps.size())}));
  return connection.Execute("COMMIT");
}

}  // namespace ecsm::server
