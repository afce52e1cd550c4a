// The command line of ecsmd, checked.
#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <optional>

#include "absl/status/statusor.h"
#include "access/admission.h"
#include "access/tls_identity.h"
#include "ecsm/backend.h"
#include "keys/keyring.h"
#include "service/key_uses.h"
#include "support/address.h"

namespace ecsm::server {

// An empty path is a file that was not given.
struct AccessFlags {
  bool tls() const { return !tls_cert_file.empty(); }
  bool authenticates() const {
    return !policy_file.empty() || client_certificates == ClientCertificates::kRequired;
  }

  std::filesystem::path tls_cert_file;
  std::filesystem::path tls_key_file;
  std::filesystem::path tls_client_ca_file;
  ClientCertificates client_certificates = ClientCertificates::kNone;
  std::filesystem::path policy_file;
  bool insecure = false;
};

struct Flags {
  // With this, only metrics_listen is set.
  bool health_check = false;

  Address listen;
  Address metrics_listen;
  std::optional<Address> health_listen;
  std::optional<Address> jwks_listen;
  std::optional<Address> http_listen;
  size_t max_connections = 0;
  std::chrono::milliseconds max_connection_age{0};
  std::chrono::milliseconds max_connection_idle{0};
  std::chrono::milliseconds shutdown_delay{0};
  std::chrono::milliseconds shutdown_grace{0};

  int workers = 0;          // Zero is the usable CPUs.
  int network_threads = 0;  // Zero is half the workers.
  bool dedicated_cores = false;
  Backend backend = Backend::kPortable;
  bool allow_legacy = false;
  Amount max_queue;
  size_t max_table_bytes = 0;

  AccessFlags access;
  std::filesystem::path audit_file;
  KeyUses::Options uses;

  StoreLocation store;
  Keyring::Options keyring;
};

// Also sets the log level. Exits on --help, --version and an unknown flag. Refuses a listener that
// others could reach without TLS and a credential, unless --insecure.
absl::StatusOr<Flags> ParseFlags(int argc, char** argv);

}  // namespace ecsm::server
