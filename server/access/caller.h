// An authenticated caller: decides what it may do, and keeps the audit log of what it tried.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "access/access_policy.h"
#include "audit/audit_log.h"

namespace ecsm::server {

class Caller {
 public:
  Caller(SharedIdentity identity, std::string peer, AuditLog& audit)
      : identity_(std::move(identity)), peer_(std::move(peer)), audit_(&audit) {}

  const Identity& identity() const { return *identity_; }

  // PERMISSION_DENIED, which is audited. Nothing about the key but its name has a say, so a denial
  // cannot tell whether it exists. `key_name` must be a valid name.
  absl::Status Require(Action action) const;
  absl::Status Require(Action action, std::string_view key_name) const;
  absl::Status Deny(Action action, std::string_view key_name) const;

  void Record(std::string_view event, std::string_view operation, std::string_view key_name,
              uint32_t version, const absl::Status& outcome) const;

 private:
  SharedIdentity identity_;
  std::string peer_;
  AuditLog* audit_;
};

}  // namespace ecsm::server
