// Under TLS, a connection's last request stays in a buffer of OpenSSL's, and its last answers in
// one of gRPC's, until others overwrite them. gRPC has a setting for neither.
#pragma once

namespace ecsm::server {

// Has both wiped as soon as they have been used. Call it before any TLS context is made. A program
// that calls it gets our SSL_write, which wipes what a server has sent.
void WipeTlsBuffersAfterUse();

}  // namespace ecsm::server
