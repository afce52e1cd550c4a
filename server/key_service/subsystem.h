// Stored keys, TLS, access and audit, put together for ecsmd.
#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "doors/grpc/rpc_server.h"
#include "doors/http/http_server.h"
#include "doors/http/pages.h"
#include "key_service/calls.h"
#include "key_service/gate.h"
#include "key_service/settings.h"
#include "prometheus/collectable.h"
#include "support/condition.h"

namespace ecsm::server {

// It must outlive the listeners that it is added to. It hands operations to the scheduler, which
// must outlive it.
class KeySubsystem final : public prometheus::Collectable {
 public:
  // Reads every file, opens the store, and starts the listener of --jwks_listen.
  static absl::StatusOr<std::unique_ptr<KeySubsystem>> Start(const Capabilities& capabilities,
                                                             KeySettings settings);
  ~KeySubsystem() override;

  const Gate& gate() const { return *gate_; }
  void AddTo(RpcServer::Options& options);
  void AddTo(Pages& beside_metrics);
  HttpMetrics& http_metrics() { return http_metrics_; }

  // Logs where the keys are, and who can use them.
  const Accounts& accounts() const { return gate_->accounts(); }
  void Announce() const;

  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  explicit KeySubsystem(KeySettings settings);

  absl::Status LoadAccessFiles();
  void ReloadAccessFiles();
  void ReportReload(const char* what, const std::optional<absl::Status>& outcome,
                    std::atomic<bool>& current);
  absl::Status StartJwksListener();
  void FlushAudit() { audit_condition_.Report(audit_.Flush()); }

  const KeySettings settings_;
  AuditLog audit_;
  Condition audit_condition_;
  std::optional<Reloading<AccessPolicy>> policy_;
  std::optional<Reloading<TlsIdentity>> tls_;
  std::atomic<bool> policy_is_current_ = true;
  std::atomic<bool> tls_is_current_ = true;

  // Each uses those above it.
  std::unique_ptr<Keyring> keyring_;
  std::optional<KeyGate> gate_;
  std::optional<KeyCalls> calls_;
  HttpMetrics http_metrics_;
  Pages jwks_pages_;
  std::unique_ptr<HttpServer> jwks_listener_;
  std::vector<std::unique_ptr<Repeater>> chores_;
};

}  // namespace ecsm::server
