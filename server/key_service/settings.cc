#include "key_service/settings.h"

#include "absl/flags/flag.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "ecsmd/store_flags.h"
#include "support/status_macros.h"

ABSL_FLAG(std::string, tls_cert_file, "",
          "Turns on TLS, with the certificate chain in this PEM file");
ABSL_FLAG(std::string, tls_key_file, "", "PEM file with the private key of --tls_cert_file");
ABSL_FLAG(std::string, tls_client_ca_file, "",
          "Turns on mutual TLS: clients need a certificate from an authority in this PEM file");
ABSL_FLAG(bool, tls_client_cert_optional, false,
          "With mutual TLS and a policy, also admits callers that have only a token");
ABSL_FLAG(std::string, policy_file, "", "YAML file that says who may do what; all else is denied");
ABSL_FLAG(bool, insecure, false, "Serves beyond loopback even without TLS and authentication");
ABSL_FLAG(std::string, jwks_listen, "",
          "HOST:PORT for the JWKS of published keys; HTTPS if --tls_cert_file is given. "
          "--metrics_listen serves them too, while it is on loopback");
ABSL_FLAG(std::string, audit_file, "", "Appends the audit log here instead of to standard error");
ABSL_FLAG(bool, audit_key_use, false, "Also audits every Sign, Verify and Ecdh with a stored key");
ABSL_FLAG(int64_t, key_cache_size, 100'000, "Key versions held in memory");
ABSL_FLAG(absl::Duration, key_cache_grace, absl::Seconds(60),
          "How long cached keys keep working while the key store is unreachable");

namespace ecsm::server {
namespace {

absl::Status Demand(bool holds, const auto&... otherwise) {
  return holds ? absl::OkStatus() : absl::InvalidArgumentError(absl::StrCat(otherwise...));
}

absl::Status ReadStoreFlags(KeySettings& settings) {
  ECSM_ASSIGN_OR_RETURN(settings.vault, StoreLocationFromFlags());
  const int64_t size = absl::GetFlag(FLAGS_key_cache_size);
  const absl::Duration grace = absl::GetFlag(FLAGS_key_cache_grace);
  ECSM_RETURN_IF_ERROR(Demand(size >= 1, "--key_cache_size must be at least 1"));
  ECSM_RETURN_IF_ERROR(Demand(grace >= absl::Seconds(1) && grace <= absl::Hours(24),
                              "--key_cache_grace must be from 1s to 24h"));
  settings.keyring = {static_cast<size_t>(size), absl::ToChronoNanoseconds(grace)};
  return absl::OkStatus();
}

absl::Status ReadAccessFlags(KeySettings& settings) {
  settings.tls_cert_file = absl::GetFlag(FLAGS_tls_cert_file);
  settings.tls_key_file = absl::GetFlag(FLAGS_tls_key_file);
  settings.tls_client_ca_file = absl::GetFlag(FLAGS_tls_client_ca_file);
  settings.policy_file = absl::GetFlag(FLAGS_policy_file);
  const bool mutual = !settings.tls_client_ca_file.empty();
  const bool optional = absl::GetFlag(FLAGS_tls_client_cert_optional);
  if (mutual) {
    settings.client_certificates =
        optional ? ClientCertificates::kOptional : ClientCertificates::kRequired;
  }
  ECSM_RETURN_IF_ERROR(Demand(settings.tls_cert_file.empty() == settings.tls_key_file.empty(),
                              "--tls_cert_file and --tls_key_file go together"));
  ECSM_RETURN_IF_ERROR(Demand(!mutual || settings.tls(),
                              "--tls_client_ca_file needs --tls_cert_file and --tls_key_file"));
  return Demand(!optional || (mutual && !settings.policy_file.empty()),
                "--tls_client_cert_optional needs --tls_client_ca_file and --policy_file");
}

absl::Status ReadListeners(const Address& listen, const Address& metrics_listen,
                           KeySettings& settings) {
  const bool insecure = absl::GetFlag(FLAGS_insecure);
  settings.loopback = listen.IsLoopback();
  ECSM_RETURN_IF_ERROR(
      Demand(settings.loopback || insecure || (settings.tls() && settings.authenticates()),
             "--listen=", listen.ToString(),
             " is not loopback, so it needs TLS (--tls_cert_file, --tls_key_file) and "
             "authentication (--policy_file or --tls_client_ca_file), or else --insecure"));

  settings.jwks_beside_metrics = insecure || metrics_listen.IsLoopback();
  const std::string jwks_listen = absl::GetFlag(FLAGS_jwks_listen);
  if (jwks_listen.empty()) return absl::OkStatus();
  const absl::StatusOr<Address> address = Address::Parse(jwks_listen);
  if (!address.ok()) return Prefixed("--jwks_listen ", address.status());
  settings.jwks_listen = *address;
  return Demand(insecure || settings.tls() || address->IsLoopback(),
                "--jwks_listen=", address->ToString(),
                " is not loopback, so it needs TLS (--tls_cert_file, --tls_key_file), or else "
                "--insecure");
}

}  // namespace

absl::StatusOr<KeySettings> KeySettings::FromFlags(const Address& listen,
                                                   const Address& metrics_listen) {
  KeySettings settings;
  ECSM_RETURN_IF_ERROR(ReadAccessFlags(settings));
  ECSM_RETURN_IF_ERROR(ReadListeners(listen, metrics_listen, settings));
  ECSM_RETURN_IF_ERROR(ReadStoreFlags(settings));
  settings.audit_file = absl::GetFlag(FLAGS_audit_file);
  settings.audit_key_use = absl::GetFlag(FLAGS_audit_key_use);
  return settings;
}

}  // namespace ecsm::server
