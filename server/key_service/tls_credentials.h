// gRPC's side of TLS. Each new connection gets the identity that is current.
#pragma once

#include <grpcpp/security/server_credentials.h>

#include <cstdint>
#include <memory>

#include "access/reloading.h"
#include "access/tls_identity.h"

namespace ecsm::server {

// For one listener. `identity` must have loaded, and must outlive the listener.
std::shared_ptr<grpc::ServerCredentials> TlsCredentials(const Reloading<TlsIdentity>& identity,
                                                        ClientCertificates clients);

}  // namespace ecsm::server
