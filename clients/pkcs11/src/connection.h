// One HTTP connection to one replica, for one request at a time.
#pragma once

#include <optional>

#include "tls.h"

namespace ecsm::pkcs11 {

struct Request {
  std::string_view method;  // Such as "KeyService/GetKey".
  std::string_view body;
  std::string_view token;  // May be empty.
};

struct Response {
  unsigned status = 0;
  SecretString body;
  std::chrono::seconds retry_after{0};
  bool keep_alive = false;
};

// Its calls throw NoAnswer, after which it is of no use.
class Connection {
 public:
  // `tls` is needed if the URL asks for TLS.
  Connection(const Url& url, const std::optional<TlsContext>& tls, Deadline deadline);
  Connection(const Connection&) = delete;

  Response Post(const Request& request, Deadline deadline);
  void Abandon() { socket_.Abandon(); }

 private:
  Response ReadResponse(Deadline deadline);

  const Url& url_;
  Socket socket_;
  std::optional<TlsStream> tls_;
};

}  // namespace ecsm::pkcs11
