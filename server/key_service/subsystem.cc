#include "key_service/subsystem.h"

#include "doors/jwks/jwks.h"
#include "prometheus/metric_family.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr absl::Duration kReloadInterval = absl::Milliseconds(500);
constexpr absl::Duration kAuditFlushInterval = absl::Milliseconds(100);
constexpr std::chrono::seconds kLastAuditPatience{5};

absl::StatusOr<TlsIdentity> ParseTlsFiles(std::span<const SecretString> files) {
  std::optional<std::string_view> authorities;
  if (files.size() > 2) authorities = files[2].Reveal();
  return TlsIdentity::Parse(files[0].Reveal(), files[1].Reveal(), authorities);
}

template <typename Number>
prometheus::MetricFamily Single(prometheus::MetricType type, const char* name, const char* help,
                                Number value) {
  prometheus::ClientMetric metric;
  metric.counter.value = metric.gauge.value = static_cast<double>(value);
  return {name, help, type, {metric}};
}

}  // namespace

KeySubsystem::KeySubsystem(KeySettings settings)
    : settings_(std::move(settings)),
      audit_(settings_.audit_file),
      audit_condition_("audit lines are waiting in memory",
                       "the audit log is being written again") {}

KeySubsystem::~KeySubsystem() {
  chores_.clear();
  audit_condition_.Report(audit_.Flush(kLastAuditPatience));
}

absl::StatusOr<std::unique_ptr<KeySubsystem>> KeySubsystem::Start(const Capabilities& capabilities,
                                                                  KeySettings settings) {
  std::unique_ptr<KeySubsystem> owner(new KeySubsystem(std::move(settings)));
  KeySubsystem& self = *owner;
  const KeySettings& chosen = self.settings_;
  ECSM_RETURN_IF_ERROR(self.LoadAccessFiles());
  ECSM_ASSIGN_OR_RETURN(self.keyring_,
                        Keyring::Open(capabilities.engine(), chosen.vault, chosen.keyring));
  ECSM_RETURN_IF_ERROR(self.audit_.Check());

  self.gate_.emplace(*self.keyring_, self.audit_,
                     KeyGate::Options{{self.policy_ ? &*self.policy_ : nullptr,
                                       self.tls_ ? &*self.tls_ : nullptr, /*insecure=*/true},
                                      chosen.audit_key_use});
  self.calls_.emplace(*self.gate_, KeyHandlers(capabilities, *self.keyring_),
                      [&self] { self.FlushAudit(); });
  ECSM_RETURN_IF_ERROR(self.StartJwksListener());

  // A thread for each, so that one that hangs does not stop the others.
  const auto repeat = [&self](absl::Duration pause, std::function<void()> chore) {
    self.chores_.push_back(std::make_unique<Repeater>(pause, std::move(chore)));
  };
  repeat(kAuditFlushInterval, [&self] { self.FlushAudit(); });
  if (self.policy_ || self.tls_) repeat(kReloadInterval, [&self] { self.ReloadAccessFiles(); });
  return owner;
}

absl::Status KeySubsystem::LoadAccessFiles() {
  if (const std::filesystem::path& file = settings_.policy_file; !file.empty()) {
    policy_.emplace(std::vector{file}, [file](std::span<const SecretString> texts) {
      absl::StatusOr<AccessPolicy> policy = AccessPolicy::Parse(texts[0].Reveal());
      if (!policy.ok()) policy = Prefixed(file.string() + ": ", policy.status());
      return policy;
    });
    ECSM_RETURN_IF_ERROR(policy_->Reload().value());
  }
  if (!settings_.tls()) return absl::OkStatus();
  std::vector files = {settings_.tls_cert_file, settings_.tls_key_file};
  if (!settings_.tls_client_ca_file.empty()) files.push_back(settings_.tls_client_ca_file);
  return tls_.emplace(std::move(files), ParseTlsFiles).Reload().value();
}

void KeySubsystem::ReloadAccessFiles() {
  if (policy_) ReportReload("policy", policy_->Reload(), policy_is_current_);
  if (tls_) ReportReload("certificates", tls_->Reload(), tls_is_current_);
}

void KeySubsystem::ReportReload(const char* what, const std::optional<absl::Status>& outcome,
                                std::atomic<bool>& current) {
  if (!outcome) return;
  current = outcome->ok();
  audit_.Record({.event = "reload", .operation = what, .outcome = *outcome});
  if (outcome->ok()) {
    spdlog::info("reloaded the {}", what);
  } else {
    spdlog::error("kept the old {}: {}", what, std::string(outcome->message()));
  }
}

absl::Status KeySubsystem::StartJwksListener() {
  if (!settings_.jwks_listen) return absl::OkStatus();
  jwks_pages_.Add(JwksPage(*keyring_));
  ECSM_ASSIGN_OR_RETURN(jwks_listener_, HttpServer::Start({.name = "jwks",
                                                           .address = *settings_.jwks_listen,
                                                           .tls = tls_ ? &*tls_ : nullptr},
                                                          jwks_pages_.Router(), http_metrics_));
  return absl::OkStatus();
}

void KeySubsystem::AddTo(RpcServer::Options& options) {
  if (tls_) options.credentials = TlsCredentials(*tls_, settings_.client_certificates);
  options.other_services.push_back(&*calls_);
  options.listen_for_others = [this](Listener& listener) { calls_->Listen(listener); };
  options.service_names.emplace_back(v1::KeyService::service_full_name());
}

void KeySubsystem::AddTo(Pages& beside_metrics) {
  if (settings_.jwks_beside_metrics) beside_metrics.Add(JwksPage(*keyring_));
}

void KeySubsystem::Announce() const {
  if (!policy_) {
    spdlog::warn("there is no --policy_file: {} can use every key",
                 settings_.authenticates() ? "any client with a trusted certificate"
                 : settings_.loopback      ? "any local process"
                                           : "anyone who can reach this port");
  } else if (policy_->current()->uses_certificates() && settings_.tls_client_ca_file.empty()) {
    spdlog::warn("the policy's certificates have no effect without --tls_client_ca_file");
  }
  if (!tls_ && !settings_.loopback) {
    spdlog::warn("there is no TLS: tokens, keys and shared secrets cross the network in the clear");
  }
  if (jwks_listener_) {
    spdlog::info("published keys on {}/v1/keys/NAME/jwks.json", jwks_listener_->Url());
  }
}

std::vector<prometheus::MetricFamily> KeySubsystem::Collect() const {
  using enum prometheus::MetricType;
  std::vector<prometheus::MetricFamily> families = {
      Single(Gauge, "ecsm_access_files_ok",
             "0 while a broken policy or TLS file leaves an older one in force",
             policy_is_current_ && tls_is_current_),
      Single(Counter, "ecsm_denials_total", "Calls and items without a credential or a permission",
             audit_.denials()),
      Single(Gauge, "ecsm_audit_up", "1 while the audit log can be written", audit_condition_.ok()),
      Single(Counter, "ecsm_audit_dropped_total", "Audit lines lost because too many were waiting",
             audit_.dropped()),
  };
  for (prometheus::MetricFamily& family : keyring_->Collect()) families.push_back(family);
  return families;
}

}  // namespace ecsm::server
