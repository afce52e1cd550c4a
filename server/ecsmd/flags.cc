// Defines and checks every flag, but for the store's own, which ecsm-admin shares.
#include "ecsmd/flags.h"

#include <spdlog/spdlog.h>

#include <string>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "ecsmd/store_flags.h"
#include "ecsmd/usage.h"
#include "support/status_macros.h"

ABSL_FLAG(std::string, listen, "127.0.0.1:50051",
          "HOST:PORT or unix:PATH for gRPC, with health and reflection. Port 0 picks a free one");
ABSL_FLAG(std::string, metrics_listen, "127.0.0.1:9464",
          "HOST:PORT for HTTP: /metrics and /healthz. Port 0 picks a free one");
ABSL_FLAG(std::string, health_listen, "",
          "HOST:PORT for the gRPC health service alone, in plaintext, for probes without TLS");
ABSL_FLAG(int, workers, 0, "Threads that compute. 0: the lesser of CPU affinity and cgroup quota");
ABSL_FLAG(int, network_threads, 0, "Threads that read and write gRPC calls. 0: half the workers");
ABSL_FLAG(
    bool, dedicated_cores, false,
    "Threads poll instead of sleeping, for the lowest latency. The server then keeps its CPUs "
    "busy even when idle");
ABSL_FLAG(std::string, backend, "", "Forces another back end than the best, such as portable");
ABSL_FLAG(bool, allow_legacy, false, "Offers P-192, K-163, B-163 and SHA-1");
ABSL_FLAG(int64_t, max_queue_operations, 65536,
          "Operations accepted and not yet answered; beyond it, RESOURCE_EXHAUSTED");
ABSL_FLAG(int64_t, max_queue_bytes, 64 << 20,
          "Memory for accepted calls; beyond it, RESOURCE_EXHAUSTED");
ABSL_FLAG(int, max_streams, 1024, "Open Stream calls; beyond it, RESOURCE_EXHAUSTED");
ABSL_FLAG(int64_t, max_table_bytes, 16 << 20,
          "Memory for tables of the public keys that verify most. 0: none");
ABSL_FLAG(int, max_connections, 16384,
          "Open gRPC connections; beyond it, the source that holds most loses its quietest");
ABSL_FLAG(absl::Duration, max_connection_idle, absl::Hours(1),
          "Closes a gRPC connection that has had no call for this long. 0: never");
ABSL_FLAG(absl::Duration, max_connection_age, absl::ZeroDuration(),
          "Asks clients to reconnect after this long, such as 5m, so that they find new replicas. "
          "0: never");
ABSL_FLAG(absl::Duration, shutdown_delay, absl::ZeroDuration(),
          "After SIGTERM, how long to report NOT_SERVING while still taking calls");
ABSL_FLAG(absl::Duration, shutdown_grace, absl::Seconds(20),
          "After that, how long accepted calls have to finish");
ABSL_FLAG(std::string, log_level, "info", "debug, info, warning or error");
ABSL_FLAG(bool, health_check, false,
          "Serves nothing: asks the server at --metrics_listen, and exits with 0 if it is serving");
ABSL_FLAG(std::string, tls_cert_file, "",
          "Turns on TLS, with the certificate chain in this PEM file");
ABSL_FLAG(std::string, tls_key_file, "", "PEM file with the private key of --tls_cert_file");
ABSL_FLAG(std::string, tls_client_ca_file, "",
          "Turns on mutual TLS: clients need a certificate from an authority in this PEM file");
ABSL_FLAG(bool, tls_client_cert_optional, false,
          "With mutual TLS and a policy, also admits callers that have only a token");
ABSL_FLAG(std::string, policy_file, "", "YAML file that says who may do what; all else is denied");
ABSL_FLAG(bool, insecure, false,
          "Serves beyond loopback even without TLS and authentication, and without a policy lets "
          "every caller use every key");
ABSL_FLAG(std::string, http_listen, "",
          "HOST:PORT or unix:PATH for the API over HTTP: as JSON, as AWS KMS and as Vault transit");
ABSL_FLAG(std::string, jwks_listen, "",
          "HOST:PORT for the JWKS of published keys; HTTPS if --tls_cert_file is given. "
          "--metrics_listen serves them too, while it is on loopback");
ABSL_FLAG(std::string, audit_file, "", "Appends the audit log here instead of to standard error");
ABSL_FLAG(bool, audit_key_use, false, "Also audits every Sign, Verify and Ecdh with a stored key");
ABSL_FLAG(absl::Duration, audit_key_counts, absl::ZeroDuration(),
          "Also audits how often each identity used each stored key, in intervals of this length");
ABSL_FLAG(int64_t, key_cache_size, 100'000, "Key versions held in memory");
ABSL_FLAG(absl::Duration, key_cache_grace, absl::Seconds(60),
          "How long cached keys keep working while the key store is unreachable");
ABSL_FLAG(absl::Duration, deleted_key_retention, absl::Hours(7 * 24),
          "How long a deleted key or version can be brought back; 0s destroys it at once");

namespace ecsm::server {
namespace {

constexpr int kMaxThreadsFlag = 1024;
constexpr int64_t kMaxQueueFlag = int64_t{1} << 40;
constexpr int64_t kMaxTableFlag = int64_t{1} << 30;  // Making room reads every table's entry.

// Reads flags, and keeps the first fault.
class Reader {
 public:
  const absl::Status& status() const { return status_; }

  void Refuse(const std::string& name, const std::string& cause) {
    status_.Update(absl::InvalidArgumentError(absl::StrCat("--", name, " ", cause)));
  }

  void Demand(bool holds, const std::string& name, const std::string& otherwise) {
    if (!holds) Refuse(name, otherwise);
  }

  template <typename T>
  T Number(const absl::Flag<T>& flag, T least, T most) {
    const T value = absl::GetFlag(flag);
    if (value < least || value > most) {
      Refuse(std::string(flag.Name()), absl::StrCat("must be from ", least, " to ", most));
    }
    return value;
  }

  std::chrono::milliseconds Duration(const absl::Flag<absl::Duration>& flag,
                                     absl::Duration least = absl::ZeroDuration(),
                                     absl::Duration most = absl::Hours(500)) {
    const absl::Duration value = absl::GetFlag(flag);
    Demand(value >= least && value <= most, std::string(flag.Name()),
           "must be from " + absl::FormatDuration(least) + " to " + absl::FormatDuration(most));
    return absl::ToChronoMilliseconds(value);
  }

  Address Listener(const absl::Flag<std::string>& flag) {
    const absl::StatusOr<Address> address = Address::Parse(absl::GetFlag(flag));
    if (!address.ok()) Refuse(std::string(flag.Name()), std::string(address.status().message()));
    return address.value_or(Address());
  }

  std::optional<Address> OptionalListener(const absl::Flag<std::string>& flag) {
    return absl::GetFlag(flag).empty() ? std::nullopt : std::optional(Listener(flag));
  }

  // The position of the flag's value among `names`, in any letter case.
  size_t Choice(const absl::Flag<std::string>& flag, const std::vector<std::string>& names) {
    const auto found = std::ranges::find(names, absl::AsciiStrToLower(absl::GetFlag(flag)));
    if (found != names.end()) return static_cast<size_t>(found - names.begin());
    Refuse(std::string(flag.Name()), absl::StrCat("must be one of: ", absl::StrJoin(names, ", ")));
    return 0;
  }

 private:
  absl::Status status_;
};

Backend ReadBackend(Reader& read) {
  const std::vector<Backend> available = AvailableBackends();
  if (absl::GetFlag(FLAGS_backend).empty()) return available.back();
  std::vector<std::string> names;
  names.reserve(available.size());
  for (const Backend backend : available) names.emplace_back(Name(backend));
  return available[read.Choice(FLAGS_backend, names)];
}

void ReadListeners(Reader& read, Flags& flags) {
  flags.listen = read.Listener(FLAGS_listen);
  flags.health_listen = read.OptionalListener(FLAGS_health_listen);
  flags.http_listen = read.OptionalListener(FLAGS_http_listen);
  flags.jwks_listen = read.OptionalListener(FLAGS_jwks_listen);
  flags.max_connections = read.Number(FLAGS_max_connections, 1, 1 << 20);
  flags.max_connection_age = read.Duration(FLAGS_max_connection_age);
  flags.max_connection_idle = read.Duration(FLAGS_max_connection_idle);
  flags.shutdown_delay = read.Duration(FLAGS_shutdown_delay);
  flags.shutdown_grace = read.Duration(FLAGS_shutdown_grace);
}

void ReadScheduling(Reader& read, Flags& flags) {
  flags.workers = read.Number(FLAGS_workers, 0, kMaxThreadsFlag);
  flags.network_threads = read.Number(FLAGS_network_threads, 0, kMaxThreadsFlag);
  flags.dedicated_cores = absl::GetFlag(FLAGS_dedicated_cores);
  flags.backend = ReadBackend(read);
  flags.allow_legacy = absl::GetFlag(FLAGS_allow_legacy);
  flags.max_queue = {read.Number<int64_t>(FLAGS_max_queue_operations, 1, kMaxQueueFlag),
                     read.Number<int64_t>(FLAGS_max_queue_bytes, 1, kMaxQueueFlag),
                     read.Number(FLAGS_max_streams, 1, 1 << 20)};
  flags.max_table_bytes = read.Number<int64_t>(FLAGS_max_table_bytes, 0, kMaxTableFlag);
}

AccessFlags ReadAccess(Reader& read) {
  AccessFlags access = {.tls_cert_file = absl::GetFlag(FLAGS_tls_cert_file),
                        .tls_key_file = absl::GetFlag(FLAGS_tls_key_file),
                        .tls_client_ca_file = absl::GetFlag(FLAGS_tls_client_ca_file),
                        .policy_file = absl::GetFlag(FLAGS_policy_file),
                        .insecure = absl::GetFlag(FLAGS_insecure)};
  const bool mutual = !access.tls_client_ca_file.empty();
  const bool optional = absl::GetFlag(FLAGS_tls_client_cert_optional);
  if (mutual) {
    access.client_certificates =
        optional ? ClientCertificates::kOptional : ClientCertificates::kRequired;
  }
  read.Demand(access.tls_cert_file.empty() == access.tls_key_file.empty(), "tls_cert_file",
              "and --tls_key_file go together");
  read.Demand(!mutual || access.tls(), "tls_client_ca_file",
              "needs --tls_cert_file and --tls_key_file");
  read.Demand(!optional || (mutual && !access.policy_file.empty()), "tls_client_cert_optional",
              "needs --tls_client_ca_file and --policy_file");
  return access;
}

// Beyond loopback every listener needs TLS, and one that uses keys needs authentication too.
void CheckExposure(Reader& read, const AccessFlags& access, const std::string& name,
                   const std::optional<Address>& address, bool uses_keys) {
  if (!address || access.insecure || (access.tls() && (!uses_keys || access.authenticates()))) {
    return;
  }
  read.Demand(
      address->IsLoopback(), name + "=" + address->ToString(),
      absl::StrCat("is not loopback, so it needs TLS (--tls_cert_file, --tls_key_file)",
                   uses_keys ? " and authentication (--policy_file or --tls_client_ca_file)" : "",
                   ", or else --insecure"));
}

absl::StatusOr<Flags> ReadFlags() {
  Reader read;
  const std::vector<std::string> levels = {"debug", "info", "warning", "error"};
  spdlog::set_level(spdlog::level::from_str(levels[read.Choice(FLAGS_log_level, levels)]));
  Flags flags;
  flags.metrics_listen = read.Listener(FLAGS_metrics_listen);
  flags.health_check = absl::GetFlag(FLAGS_health_check);
  ECSM_RETURN_IF_ERROR(read.status());
  if (flags.health_check) return flags;

  ReadListeners(read, flags);
  ReadScheduling(read, flags);
  flags.access = ReadAccess(read);
  CheckExposure(read, flags.access, "listen", flags.listen, /*uses_keys=*/true);
  CheckExposure(read, flags.access, "http_listen", flags.http_listen, /*uses_keys=*/true);
  CheckExposure(read, flags.access, "jwks_listen", flags.jwks_listen, /*uses_keys=*/false);
  flags.audit_file = absl::GetFlag(FLAGS_audit_file);
  flags.uses.audit_each = absl::GetFlag(FLAGS_audit_key_use);
  flags.uses.audit_counts_every = absl::FromChrono(
      read.Duration(FLAGS_audit_key_counts, absl::ZeroDuration(), absl::Hours(24)));
  flags.keyring.cache_versions = read.Number<int64_t>(FLAGS_key_cache_size, 1, kMaxQueueFlag);
  flags.keyring.grace = read.Duration(FLAGS_key_cache_grace, absl::Seconds(1), absl::Hours(24));
  flags.keyring.retention =
      read.Duration(FLAGS_deleted_key_retention, absl::ZeroDuration(), absl::Hours(366 * 24));
  ECSM_RETURN_IF_ERROR(read.status());
  ECSM_ASSIGN_OR_RETURN(flags.store, StoreLocationFromFlags());
  return flags;
}

}  // namespace

absl::StatusOr<Flags> ParseFlags(int argc, char** argv) {
  SetUsage(
      "ecsmd",
      "serves elliptic-curve key generation, ECDH, signing and verification.\n"
      "--flagfile=FILE reads flags from a file, one to a line. --tryfromenv=listen,workers reads "
      "those named from the variables FLAGS_listen and FLAGS_workers.");
  if (absl::ParseCommandLine(argc, argv).size() > 1) {
    return absl::InvalidArgumentError("ecsmd takes flags only; see --help");
  }
  return ReadFlags();
}

}  // namespace ecsm::server
