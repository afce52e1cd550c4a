#include "doors/http/http_server.h"

#include "doors/http/loop.h"
#include "doors/http/transport.h"
#include "support/status_macros.h"

namespace ecsm::server {

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(Options options, HttpRouter router,
                                                              HttpMetrics& metrics) {
  ECSM_ASSIGN_OR_RETURN(
      std::unique_ptr<Acceptor> acceptor,
      Acceptor::Bind({options.address, options.max_connections, options.identify_users}));
  return std::unique_ptr<HttpServer>(
      new HttpServer(std::move(options), std::move(router), metrics, std::move(acceptor)));
}

HttpServer::HttpServer(Options options, HttpRouter router, HttpMetrics& metrics,
                       std::unique_ptr<Acceptor> acceptor)
    : options_(std::move(options)),
      router_(std::move(router)),
      metrics_(metrics),
      acceptor_(std::move(acceptor)),
      counts_{options_.name, acceptor_.get()} {
  if (options_.tls != nullptr) {
    tls_ = std::make_unique<TlsSessions>(*options_.tls, options_.client_certificates);
  }
  for (int i = 0; i < options_.threads; ++i) {
    loops_.push_back(std::make_unique<HttpLoop>(options_, router_, counts_));
  }
  metrics_.Add(counts_);
  acceptor_->Start([this, next = size_t{0}](int accepted, const Peer& peer) mutable {
    Descriptor fd(accepted);
    TlsSession session = tls_ ? tls_->New() : nullptr;
    if (tls_ && !session) return counts_.Count(HttpRefusal::kTls);
    loops_[next++ % loops_.size()]->Adopt(std::move(fd), peer, std::move(session));
  });
}

HttpServer::~HttpServer() {
  Drain();
  loops_.clear();
  metrics_.Remove(counts_);
}

void HttpServer::Drain() {
  acceptor_->Stop();
  for (const std::unique_ptr<HttpLoop>& loop : loops_) loop->Drain();
}

std::string HttpServer::Url() const {
  return (address().is_unix() ? "" : tls_ ? "https://" : "http://") + address().ToString();
}

}  // namespace ecsm::server
