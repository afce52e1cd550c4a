// The gRPC door: both services, health and reflection, and the port for health probes.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "access/reloading.h"
#include "access/tls_identity.h"
#include "service/service.h"
#include "support/address.h"

namespace ecsm::server {

class GrpcDoor {
 public:
  struct Options {
    Address address;
    std::optional<Address> probe_address = {};    // Health alone, always in plaintext.
    const Reloading<TlsIdentity>* tls = nullptr;  // It must outlive the door.
    ClientCertificates client_certificates = ClientCertificates::kNone;
    int network_threads = 1;
    bool polls = false;
    size_t max_connections = 1;
    size_t max_table_bytes = 0;  // So that key tables are not taken for unfinished uploads.
    std::chrono::milliseconds max_connection_age{0};   // Zero is no limit.
    std::chrono::milliseconds max_connection_idle{0};  // Likewise.
    std::chrono::milliseconds shutdown_grace{0};
  };

  // Call this before there are other threads.
  static void ConfigureGrpc();
  static std::string GrpcVersion();

  // It is SERVING when this returns.
  static absl::StatusOr<std::unique_ptr<GrpcDoor>> Open(const Service& service, Options options);
  // Takes no more calls and finishes those it has. Any left after the grace period are cancelled.
  virtual ~GrpcDoor() = default;

  // With their real ports.
  virtual const Address& address() const = 0;
  virtual std::optional<Address> probe_address() const = 0;

  // What health reports. From any thread.
  virtual void SetServing(bool serving) = 0;
};

}  // namespace ecsm::server
