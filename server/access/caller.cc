#include "access/caller.h"

#include "absl/strings/str_cat.h"
#include "support/text.h"

namespace ecsm::server {

absl::Status Caller::Require(Action action) const {
  return identity().May(action) ? absl::OkStatus() : Deny(action, {});
}

absl::Status Caller::Require(Action action, std::string_view key_name) const {
  return identity().May(action, key_name) ? absl::OkStatus() : Deny(action, key_name);
}

absl::Status Caller::Deny(Action action, std::string_view key_name) const {
  Record("denied", Name(action), key_name, 0, absl::PermissionDeniedError(""));
  if (finding_->is_guest) {
    return absl::PermissionDeniedError(
        "stored keys serve only the user who runs this server, and root, and the kernel does not "
        "show this caller to be either; call as that user on the same host, or start ecsmd with "
        "--policy_file and send a token");
  }
  return absl::PermissionDeniedError(absl::StrCat(
      "the policy does not give \"", identity().name, "\" the permission `", Absl(Name(action)),
      key_name.empty() ? "`" : absl::StrCat("` on key \"", Absl(key_name), "\"")));
}

void Caller::Record(std::string_view event, std::string_view operation, std::string_view key_name,
                    uint32_t version, const absl::Status& outcome) const {
  AuditEvent line = {event, operation, identity().name, peer_, key_name, version, outcome};
  if (finding_->workload) line.subject = finding_->workload->subject;
  audit_->Record(line);
}

}  // namespace ecsm::server
