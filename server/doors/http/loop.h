// One thread of an HTTP server, and what its connections share.
#pragma once

#include <array>
#include <atomic>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <list>
#include <memory>
#include <span>
#include <thread>

#include "doors/http/http_server.h"
#include "doors/http/transport.h"

namespace ecsm::server {

class HttpConnection;

class HttpLoop {
 public:
  using Connections = std::list<std::shared_ptr<HttpConnection>>;

  // A connection's part of Options::max_transfer_bytes.
  struct Transfer {
    HttpConnection* connection;
    size_t bytes = 0;
    std::list<Transfer*>::iterator place = {};
  };

  HttpLoop(const HttpServer::Options& options, const HttpRouter& router, HttpCounts& counts);
  // Waits until every connection has gone, so Drain must come first.
  ~HttpLoop();

  // These two are for one other thread at a time.
  void Adopt(Descriptor fd, const Peer& peer, TlsSession session);
  void Drain();

  // The rest are for its connections.
  boost::asio::io_context& io() { return io_; }
  const HttpServer::Options& options() const { return options_; }
  const HttpRouter& router() const { return router_; }
  HttpCounts& counts() { return counts_; }
  bool draining() const { return draining_; }
  // To read into. Whoever uses it wipes it before returning to the loop.
  std::span<char> scratch() { return scratch_; }
  // Whether a request's Host could be that of a web page which has pointed its name at us.
  bool IsForeignHost(std::string_view host) const;
  // The value of the Date header.
  const std::string& Date();

  // Sets what a transfer holds, and cuts off the oldest others until it fits.
  void Hold(Transfer& transfer, size_t bytes);
  void Remove(Connections::iterator place);

 private:
  const HttpServer::Options& options_;
  const HttpRouter& router_;
  HttpCounts& counts_;
  const bool checks_host_;
  const size_t max_held_;

  boost::asio::io_context io_{1};
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> running_;
  boost::asio::steady_timer grace_;
  Connections connections_;
  std::list<Transfer*> transfers_;  // The oldest first.
  size_t held_ = 0;
  bool draining_ = false;
  bool told_to_drain_ = false;  // The other thread's.
  time_t date_time_ = 0;
  std::string date_;
  std::array<char, 64 << 10> scratch_{};
  std::thread thread_;
};

}  // namespace ecsm::server
