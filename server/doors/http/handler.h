// What stands between the HTTP server and a door: one handler for each request.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "doors/http/message.h"
#include "scheduler/job.h"
#include "support/peer.h"

namespace ecsm::server {

// A request's connection. It outlives the handler.
class HttpLink {
 public:
  virtual const HttpRequest& request() const = 0;
  virtual const Peer& peer() const = 0;
  // The client's certificates in PEM, its own first. Empty if it showed none.
  virtual std::string_view certificate_chain() const = 0;
  // The request's own. Until it has answered, the handler may bring the deadline forward.
  virtual Cancellation& cancellation() = 0;

  // Answers the request, once, from any thread. The handler may be destroyed before this returns.
  virtual void Respond(HttpResponse response) = 0;
  // Runs `task` on this thread, after the other requests that have arrived together with this one.
  virtual void AfterOthersReady(std::function<void()> task) = 0;
  // For HttpHandler::Screen, whose answer then does not count. Nothing more is read until the
  // result is called, once and from any thread. Then the request is screened again.
  virtual std::function<void()> Pause() = 0;

 protected:
  ~HttpLink() = default;
};

// Made when a header has arrived, and destroyed when the answer has been sent or cannot be. All of
// that happens on the connection's thread, so nothing here may block.
class HttpHandler {
 public:
  // Bodies up to this size need no room.
  static constexpr size_t kSmallBody = 16 << 10;

  virtual ~HttpHandler() = default;

  // Either may refuse the request before its body takes memory.
  virtual std::optional<HttpResponse> Screen() { return std::nullopt; }
  virtual std::optional<HttpResponse> MakeRoom(size_t /*more_bytes*/) { return std::nullopt; }

  // The body has arrived. It must lead to one call of HttpLink::Respond.
  virtual void Handle() = 0;

  // Words a refusal by the server itself.
  virtual HttpResponse Word(int status, std::string_view cause) const = 0;
};

using HttpRouter = std::function<std::unique_ptr<HttpHandler>(HttpLink& link)>;

inline HttpResponse PlainRefusal(int status, std::string_view cause) {
  return {.status = status, .body = std::string(cause) + "\n"};
}

}  // namespace ecsm::server
