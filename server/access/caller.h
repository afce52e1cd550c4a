// An authenticated caller: decides what it may do, and keeps the audit log of what it tried.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "access/account.h"
#include "access/identity.h"
#include "access/token.h"
#include "access/workload.h"
#include "audit/audit_log.h"

namespace ecsm::server {

// Made by Authenticator, which must outlive it. Any thread may use it.
class Caller {
 public:
  const Identity& identity() const { return *finding_->identity; }
  Account& account() const { return *finding_->account; }
  const std::string& peer() const { return peer_; }

  // PERMISSION_DENIED, which is audited. Nothing about the key but its name has a say, so a denial
  // cannot tell whether it exists. `key_name` must be a valid name.
  absl::Status Require(Action action) const;
  absl::Status Require(Action action, std::string_view key_name) const;
  absl::Status Deny(Action action, std::string_view key_name) const;

  void Record(std::string_view event, std::string_view operation, std::string_view key_name,
              uint32_t version, const absl::Status& outcome) const;

 private:
  friend class Authenticator;

  // The parts of a credential that have a say on this server, with no secret among them.
  struct Shown {
    bool from_owner = false;
    std::optional<Digest> token;  // Of its TokenTail.
    size_t token_bytes = 0;
    std::optional<Digest> chain;

    friend bool operator==(const Shown&, const Shown&) = default;
  };

  // Whose a credential was found to be. Calls that show the same one share it.
  struct Finding {
    // For one whose tail and length are those in `shown`.
    bool IsOf(std::string_view token) const {
      const std::string_view head = TokenHead(token);
      return head.empty() || (workload ? head == workload->head : Sha256(token) == token_hash);
    }

    uint64_t authenticator = 0;
    Shown shown;
    Digest token_hash{};
    SharedWorkload workload;  // If the token is an issuer's.
    std::string certificate_chain;

    SharedIdentity identity;
    std::shared_ptr<Account> account;
    bool is_guest = false;

    // It stands until then, and while the files are of these generations.
    std::chrono::steady_clock::time_point until = std::chrono::steady_clock::time_point::max();
    uint64_t policy_generation = 0;
    uint64_t tls_generation = 0;
  };

  Caller(std::shared_ptr<const Finding> finding, std::string_view peer, AuditLog& audit)
      : finding_(std::move(finding)), peer_(peer), audit_(&audit) {}

  std::shared_ptr<const Finding> finding_;
  std::string peer_;
  AuditLog* audit_;
};

}  // namespace ecsm::server
