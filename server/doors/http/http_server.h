// An event-driven HTTP/1.1 listener. No client can hold a thread, or more than bounded memory.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "access/reloading.h"
#include "access/tls_identity.h"
#include "doors/http/handler.h"
#include "doors/http/http_metrics.h"
#include "support/acceptor.h"

namespace ecsm::server {

class HttpLoop;
class TlsSessions;

class HttpServer {
 public:
  // The defaults suit a listener of pages.
  struct Options {
    std::string name;  // For its metrics.
    Address address;
    const Reloading<TlsIdentity>* tls = nullptr;  // With it, it speaks HTTPS.
    ClientCertificates client_certificates = ClientCertificates::kNone;
    bool identify_users = false;
    int threads = 1;
    size_t max_connections = 512;
    size_t max_body_bytes = 0;
    // For all large bodies that are partly received or partly sent. Past it the oldest is cut off.
    size_t max_transfer_bytes = 16 << 20;
    // To receive a whole request; again to answer it; and again to send the answer.
    std::chrono::milliseconds request_time = std::chrono::seconds(30);
    std::chrono::milliseconds idle_time = std::chrono::minutes(2);
    // How long the requests that have arrived in full may take once the server is told to stop.
    std::chrono::milliseconds shutdown_grace = std::chrono::seconds(1);
  };

  // What `router` uses and `metrics` must outlive the server.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(Options options, HttpRouter router,
                                                           HttpMetrics& metrics);
  // Drains, and waits for every handler.
  ~HttpServer();

  // Stops listening and starts the grace. It does not wait.
  void Drain();

  // With its real port.
  const Address& address() const { return acceptor_->address(); }
  // Such as "https://127.0.0.1:8200" or "unix:/run/ecsm.sock".
  std::string Url() const;

 private:
  HttpServer(Options options, HttpRouter router, HttpMetrics& metrics,
             std::unique_ptr<Acceptor> acceptor);

  const Options options_;
  const HttpRouter router_;
  HttpMetrics& metrics_;
  const std::unique_ptr<Acceptor> acceptor_;
  HttpCounts counts_;
  std::unique_ptr<TlsSessions> tls_;
  std::vector<std::unique_ptr<HttpLoop>> loops_;
};

}  // namespace ecsm::server
