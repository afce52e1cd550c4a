#include "doors/http/loop.h"

#include <arpa/inet.h>

#include <boost/asio/post.hpp>

#include "absl/strings/match.h"
#include "absl/time/time.h"
#include "doors/http/connection.h"

namespace ecsm::server {

// A browser cannot reach a Unix socket, and over TLS the certificate vouches for the name.
HttpLoop::HttpLoop(const HttpServer::Options& options, const HttpRouter& router, HttpCounts& counts)
    : options_(options),
      router_(router),
      counts_(counts),
      checks_host_(options.tls == nullptr && !options.address.is_unix() &&
                   options.address.IsLoopback()),
      max_held_(options.max_transfer_bytes / options.threads),
      running_(io_.get_executor()),
      grace_(io_),
      thread_([this] { io_.run(); }) {}

HttpLoop::~HttpLoop() { thread_.join(); }

void HttpLoop::Adopt(Descriptor fd, const Peer& peer, TlsSession session) {
  boost::asio::post(io_, [this, fd = std::move(fd), peer, session = std::move(session)]() mutable {
    const auto connection =
        std::make_shared<HttpConnection>(*this, fd.get(), peer, std::move(session));
    connection->Start(std::move(fd), connections_.insert(connections_.end(), connection));
  });
}

void HttpLoop::Drain() {
  if (std::exchange(told_to_drain_, true)) return;
  boost::asio::post(io_, [this] {
    draining_ = true;
    for (const auto& connection : Connections(connections_)) connection->CloseUnlessAnswering();
    if (connections_.empty()) return running_.reset();
    grace_.expires_after(options_.shutdown_grace);
    grace_.async_wait([this](boost::system::error_code) {
      for (const auto& connection : Connections(connections_)) connection->Close();
    });
  });
}

void HttpLoop::Remove(Connections::iterator place) {
  connections_.erase(place);
  if (!draining_ || !connections_.empty()) return;
  grace_.cancel();
  running_.reset();
}

void HttpLoop::Hold(Transfer& transfer, size_t bytes) {
  if (bytes == transfer.bytes) return;
  if (transfer.bytes == 0) transfer.place = transfers_.insert(transfers_.end(), &transfer);
  if (bytes == 0) transfers_.erase(transfer.place);
  const bool grows = bytes > transfer.bytes;
  held_ = held_ - transfer.bytes + bytes;
  counts_.transfer_bytes += static_cast<int64_t>(bytes) - static_cast<int64_t>(transfer.bytes);
  transfer.bytes = bytes;
  while (grows && held_ > max_held_ && transfers_.size() > 1) {
    Transfer* oldest = transfers_.front() != &transfer ? transfers_.front() : *++transfers_.begin();
    counts_.Count(HttpRefusal::kMemory);
    oldest->connection->Close();
  }
}

bool HttpLoop::IsForeignHost(std::string_view host) const {
  if (!checks_host_) return false;
  const bool bracketed = host.starts_with('[');
  const std::string name(bracketed ? host.substr(1, host.find(']') - 1)
                                   : host.substr(0, host.find(':')));
  in6_addr ip{};
  return inet_pton(bracketed ? AF_INET6 : AF_INET, name.c_str(), &ip) != 1 &&
         !absl::EqualsIgnoreCase(name, "localhost") &&
         !absl::EqualsIgnoreCase(name, options_.address.host);
}

const std::string& HttpLoop::Date() {
  if (const time_t now = time(nullptr); now != date_time_) {
    date_time_ = now;
    date_ =
        absl::FormatTime("%a, %d %b %Y %H:%M:%S GMT", absl::FromTimeT(now), absl::UTCTimeZone());
  }
  return date_;
}

}  // namespace ecsm::server
