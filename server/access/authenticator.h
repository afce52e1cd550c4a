// From a credential to a caller. docs/security.md gives the rules.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "access/access_policy.h"
#include "access/accounts.h"
#include "access/caller.h"
#include "access/chain_checker.h"
#include "access/reloading.h"
#include "access/tls_identity.h"
#include "access/workloads.h"
#include "audit/audit_log.h"

namespace ecsm::server {

// What a call shows.
struct Credential {
  std::string_view peer = {};
  // The kernel says that the peer is the server's own user, or root.
  bool from_owner = false;
  // Without "Bearer ". Empty for a header that is malformed or repeated.
  std::optional<std::string_view> token = {};
  // PEM, leaf first, of a client that passed the TLS handshake. It is checked beside a token too.
  std::string_view certificate_chain = {};
};

// Safe to share between threads. A credential that the thread has seen lately takes no lock.
class Authenticator {
 public:
  static constexpr size_t kMaxChainBytes = 64 << 10;

  // The settings are loaded already. All outlive this.
  struct Options {
    const Reloading<AccessPolicy>* policy = nullptr;
    const Reloading<TlsIdentity>* tls = nullptr;  // Mutual TLS, if it has client authorities.
    bool insecure = false;
    Workloads* workloads = nullptr;  // Without it, the policy's issuers have no effect.
  };

  Authenticator(AuditLog& audit, Options options);

  // Fails with UNAUTHENTICATED, which is audited, or with a status for which NeedsCheck is true.
  absl::StatusOr<Caller> Authenticate(const Credential& credential) const;

  // The token may be an issuer's, and is too slow to verify on a door's thread. The door has it
  // checked, and if that succeeds it authenticates again.
  static bool NeedsCheck(const absl::Status& status) { return absl::IsFailedPrecondition(status); }
  // As Workloads::Check. A failure is audited, and is the call's answer.
  void CheckToken(std::string_view token, std::string_view peer,
                  std::function<void(const absl::Status&)> done) const;

  // To be asked before every operation. If false, Renew gives the caller as it is now, or fails
  // with UNAUTHENTICATED, which is audited.
  bool IsCurrent(const Caller& caller, std::chrono::steady_clock::time_point now) const {
    return Stands(*caller.finding_, now);
  }
  absl::StatusOr<Caller> Renew(const Caller& caller) const;

  // Whether Credential::from_owner has a say. If not, a door need not ask the kernel.
  bool asks_for_owner() const { return !options_.policy && !chains_ && !options_.insecure; }

  // The account for work that is done before its caller is known.
  Account& Stranger() const { return accounts_.stranger(); }
  const Accounts& accounts() const { return accounts_; }

 private:
  using Shown = Caller::Shown;
  using Finding = Caller::Finding;

  bool Stands(const Finding& finding, std::chrono::steady_clock::time_point now) const {
    return now < finding.until &&
           (!options_.policy || options_.policy->generation() == finding.policy_generation) &&
           (!finding.shown.chain || options_.tls->generation() == finding.tls_generation) &&
           (!finding.workload ||
            options_.workloads->keys_generation() == finding.workload->keys_generation);
  }

  // Where this thread keeps its finding for such a credential.
  static std::shared_ptr<const Finding>& PlaceOf(const Shown& shown);
  bool Serves(const Finding* finding, const Shown& shown) const;
  // Completes a finding that has its credential's parts, and keeps it.
  absl::StatusOr<Caller> Recognize(Finding finding, std::string_view peer) const;
  absl::Status Identify(Finding& finding) const;
  absl::Status IdentifyByPolicy(std::span<const CertificateName> names, Finding& finding) const;
  absl::Status IdentifyByToken(const AccessPolicy& policy, Finding& finding) const;
  absl::Status Refuse(std::string_view peer, absl::Status why) const;

  AuditLog& audit_;
  const Options options_;
  const uint64_t id_;                           // No other in this process has had it.
  const std::unique_ptr<ChainChecker> chains_;  // Null without mutual TLS.
  mutable Accounts accounts_;
};

}  // namespace ecsm::server
