#include "access/caller.h"

#include "absl/strings/str_cat.h"
#include "support/text.h"

namespace ecsm::server {

absl::Status Caller::Require(Action action) const {
  return identity_->May(action) ? absl::OkStatus() : Deny(action, {});
}

absl::Status Caller::Require(Action action, std::string_view key_name) const {
  return identity_->May(action, key_name) ? absl::OkStatus() : Deny(action, key_name);
}

absl::Status Caller::Deny(Action action, std::string_view key_name) const {
  absl::Status denial = absl::PermissionDeniedError(absl::StrCat(
      "the policy does not give \"", identity_->name, "\" the permission `", Absl(Name(action)),
      key_name.empty() ? "`" : absl::StrCat("` on key \"", Absl(key_name), "\"")));
  Record("denied", Name(action), key_name, 0, {denial.code(), ""});
  return denial;
}

void Caller::Record(std::string_view event, std::string_view operation, std::string_view key_name,
                    uint32_t version, const absl::Status& outcome) const {
  audit_->Record({event, operation, identity_->name, peer_, key_name, version, outcome});
}

}  // namespace ecsm::server
