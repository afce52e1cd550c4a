// TLS over a Socket. OpenSSL works on memory and never sees the descriptor, so it does not wait.
#pragma once

#include <openssl/types.h>

#include <memory>

#include "socket.h"

namespace ecsm::pkcs11 {

struct FreeTls {
  void operator()(SSL_CTX* context) const;
  void operator()(SSL* ssl) const;
};

// The authorities to trust and the certificate to show.
class TlsContext {
 public:
  explicit TlsContext(const Config& config);

 private:
  friend class TlsStream;
  const Config& config_;
  std::unique_ptr<SSL_CTX, FreeTls> context_;
};

class TlsStream {
 public:
  // Shakes hands, and checks the server's certificate.
  TlsStream(const TlsContext& context, const Url& url, Socket& socket, Deadline deadline);

  // As Socket's.
  void Send(std::string_view bytes, Deadline deadline);
  size_t Receive(std::span<char> buffer, Deadline deadline);

 private:
  // Repeats an OpenSSL call, carrying bytes to and from the socket, until its result is positive.
  template <typename Step>
  int Drive(Step step, Deadline deadline);

  Socket& socket_;
  std::unique_ptr<SSL, FreeTls> ssl_;
};

}  // namespace ecsm::pkcs11
