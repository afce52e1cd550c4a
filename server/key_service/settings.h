// The flags for stored keys, TLS, access and audit, checked against each other.
#pragma once

#include <filesystem>
#include <optional>

#include "absl/status/statusor.h"
#include "key_service/tls_credentials.h"
#include "keys/key_store.h"
#include "keys/keyring.h"
#include "support/address.h"

namespace ecsm::server {

// An empty path is a file that was not given.
struct KeySettings {
  // Refuses a listener that others could reach without TLS and a credential, unless --insecure.
  static absl::StatusOr<KeySettings> FromFlags(const Address& listen,
                                               const Address& metrics_listen);

  bool tls() const { return !tls_cert_file.empty(); }
  bool authenticates() const {
    return !policy_file.empty() || client_certificates == ClientCertificates::kRequired;
  }

  StoreLocation vault;
  Keyring::Options keyring;

  std::filesystem::path tls_cert_file;
  std::filesystem::path tls_key_file;
  std::filesystem::path tls_client_ca_file;
  ClientCertificates client_certificates = ClientCertificates::kNone;
  std::filesystem::path policy_file;
  bool loopback = false;  // Whether only this machine can reach gRPC.

  std::optional<Address> jwks_listen;
  bool jwks_beside_metrics = false;

  std::filesystem::path audit_file;
  bool audit_key_use = false;
};

}  // namespace ecsm::server
