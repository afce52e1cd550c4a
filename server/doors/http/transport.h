// Reads and writes on a non-blocking socket, with TLS or without.
#pragma once

#include <openssl/ssl.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "access/reloading.h"
#include "access/tls_identity.h"
#include "support/lock.h"
#include "support/openssl.h"

namespace ecsm::server {

using TlsSession = Owned<SSL, SSL_free>;

// Makes each new connection's TLS session, from the certificates of that moment.
class TlsSessions {
 public:
  TlsSessions(const Reloading<TlsIdentity>& identity, ClientCertificates clients)
      : identity_(identity), clients_(clients) {}

  // Null if it fails.
  TlsSession New();

 private:
  const Reloading<TlsIdentity>& identity_;
  const ClientCertificates clients_;
  absl::Mutex mu_;
  std::shared_ptr<const TlsIdentity> in_context_ ABSL_GUARDED_BY(mu_);
  Owned<SSL_CTX, SSL_CTX_free> context_ ABSL_GUARDED_BY(mu_);
};

class Transport {
 public:
  enum class Step : uint8_t { kMoved, kNeedsToRead, kNeedsToWrite, kEnded, kBadTls };
  struct Progress {
    Step step;
    size_t bytes = 0;
  };

  // It does not own `fd`. `session` is null for plain HTTP.
  Transport(int fd, TlsSession session);

  // The handshake is part of the first read.
  Progress Read(std::span<char> buffer);
  Progress Write(std::string_view bytes);
  // Whether a read may succeed though the socket has nothing.
  bool HasBuffered() const;
  // Tells the client that nothing more will come. Later reads give raw bytes, to be thrown away.
  void EndWriting();

  // In PEM, the client's own first.
  std::string ClientCertificateChain() const;

 private:
  Progress TlsProgress(int result, size_t bytes) const;

  int fd_;
  TlsSession session_;
};

}  // namespace ecsm::server
