#include "ecsmd/access_files.h"

#include <spdlog/spdlog.h>

#include "support/samples.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr absl::Duration kReloadInterval = absl::Milliseconds(500);

absl::StatusOr<TlsIdentity> ParseTlsFiles(std::span<const SecretString> files) {
  std::optional<std::string_view> authorities;
  if (files.size() > 2) authorities = files[2].Reveal();
  return TlsIdentity::Parse(files[0].Reveal(), files[1].Reveal(), authorities);
}

}  // namespace

absl::StatusOr<std::unique_ptr<AccessFiles>> AccessFiles::Load(const AccessFlags& flags,
                                                               const Engine& engine,
                                                               AuditLog& audit) {
  std::unique_ptr<AccessFiles> files(new AccessFiles(audit));
  if (const std::filesystem::path& file = flags.policy_file; !file.empty()) {
    files->policy_watch_.emplace(file);
    IssuerDirectory& issuers =
        files->issuers_.emplace(KeyFetching{engine, audit, HttpsGet, file.parent_path()});
    files->policy_.emplace(
        std::vector{file}, [file, &issuers](std::span<const SecretString> texts) {
          absl::StatusOr<AccessPolicy> policy = AccessPolicy::Parse(texts[0].Reveal());
          if (policy.ok()) issuers.Follow(policy->issuers());
          if (!policy.ok()) policy = Prefixed(file.string() + ": ", policy.status());
          return policy;
        });
    ECSM_RETURN_IF_ERROR(files->policy_->Reload().value());
    files->workloads_.emplace(*files->policy_, issuers);
  }
  if (flags.tls()) {
    std::vector paths = {flags.tls_cert_file, flags.tls_key_file};
    if (!flags.tls_client_ca_file.empty()) paths.push_back(flags.tls_client_ca_file);
    ECSM_RETURN_IF_ERROR(files->tls_.emplace(std::move(paths), ParseTlsFiles).Reload().value());
  }
  if (files->policy_ || files->tls_) {
    files->reloader_.emplace(kReloadInterval, [self = files.get()] { self->Follow(); });
  }
  return files;
}

// A read that failed may succeed with no change to the file.
void AccessFiles::Follow() {
  Reload(policy_watch_ &&
         (policy_watch_->MayHaveChanged(FileWatch::Clock::now()) || !policy_is_current_));
}

void AccessFiles::Reload() { Reload(policy_.has_value()); }

void AccessFiles::Reload(bool policy_too) {
  const Lock lock(reloading_mu_);
  if (policy_too) Report("policy", policy_->Reload(), policy_is_current_);
  if (tls_) Report("certificates", tls_->Reload(), tls_is_current_);
}

void AccessFiles::Report(const char* what, const std::optional<absl::Status>& outcome,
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

std::vector<prometheus::MetricFamily> AccessFiles::Collect() const {
  std::vector<prometheus::MetricFamily> families;
  if (workloads_) families = workloads_->Collect();
  families.push_back(LoneGauge("ecsm_access_files_ok",
                               "0 while a broken policy or TLS file leaves an older one in force",
                               policy_is_current_ && tls_is_current_));
  return families;
}

}  // namespace ecsm::server
