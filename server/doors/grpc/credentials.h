// gRPC's credentials for each kind of connection, and what a call then shows of its connection.
#pragma once

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_context.h>

#include <cstdint>
#include <memory>
#include <string>

#include "access/reloading.h"
#include "access/tls_identity.h"

namespace ecsm::server {

// What was known of a connection when it was accepted. gRPC tells a call only its peer's address,
// which another user may have had a moment ago. So each kind enters the server through credentials
// of its own, and those mark the connection itself.
enum class Entrance : uint8_t {
  kMain,   // Where the kernel is asked about users, only the server's own user and root.
  kGuest,  // Any other user, or one that the kernel could not name.
  kProbe,  // The port for health probes.
};

// With `tls`, which must have loaded and must outlive the server, each new connection gets the
// identity that is current. Without it, plaintext.
std::shared_ptr<grpc::ServerCredentials> CredentialsFor(Entrance entrance,
                                                        const Reloading<TlsIdentity>* tls,
                                                        ClientCertificates clients);

struct ConnectionFacts {
  const void* id = nullptr;  // The same for all calls of a connection, while any of them lasts.
  Entrance entrance = Entrance::kGuest;
};
ConnectionFacts ConnectionOf(grpc::ServerContext& context);

// PEM, leaf first. Empty if the client showed none.
std::string CertificateChainOf(grpc::ServerContext& context);

}  // namespace ecsm::server
