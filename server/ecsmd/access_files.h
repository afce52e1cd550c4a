// The policy, its issuers' keys and the TLS files, which a running server follows.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "access/authenticator.h"
#include "ecsmd/flags.h"
#include "prometheus/collectable.h"
#include "support/background.h"
#include "support/file_watch.h"
#include "support/lock.h"

namespace ecsm::server {

class AccessFiles final : public prometheus::Collectable {
 public:
  // Reads them, and then looks at them twice a second. `audit` must outlive the result.
  static absl::StatusOr<std::unique_ptr<AccessFiles>> Load(const AccessFlags& flags,
                                                           const Engine& engine, AuditLog& audit);

  // Null if the flags name no such file.
  const Reloading<AccessPolicy>* policy() const { return policy_ ? &*policy_ : nullptr; }
  const Reloading<TlsIdentity>* tls() const { return tls_ ? &*tls_ : nullptr; }
  Workloads* workloads() { return workloads_ ? &*workloads_ : nullptr; }

  // Takes up what has changed. A broken file leaves the old one in force. For any thread.
  void Reload();

  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  explicit AccessFiles(AuditLog& audit) : audit_(audit) {}

  void Follow();
  void Reload(bool policy_too);
  void Report(const char* what, const std::optional<absl::Status>& outcome,
              std::atomic<bool>& current);

  AuditLog& audit_;
  absl::Mutex reloading_mu_;
  std::optional<IssuerDirectory> issuers_;
  std::optional<Reloading<AccessPolicy>> policy_;
  std::optional<Workloads> workloads_;
  std::optional<Reloading<TlsIdentity>> tls_;
  std::optional<FileWatch> policy_watch_;  // Only the policy is large enough to need one.
  std::atomic<bool> policy_is_current_ = true;
  std::atomic<bool> tls_is_current_ = true;
  std::optional<Repeater> reloader_;
};

}  // namespace ecsm::server
