// One HTTP connection: reads a request, has it answered, writes the answer, and starts again.
#pragma once

#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <memory>
#include <optional>
#include <string>

#include "doors/http/handler.h"
#include "doors/http/loop.h"
#include "doors/http/request_reader.h"
#include "doors/http/transport.h"

namespace ecsm::server {

// Its loop owns it until it is closed and no handler is at work. Only Respond, and what Pause
// gives, are for other threads. Between requests it holds no buffer. The allocator wipes those that
// it frees.
class HttpConnection final : public HttpLink, public std::enable_shared_from_this<HttpConnection> {
 public:
  HttpConnection(HttpLoop& loop, int fd, Peer peer, TlsSession session);

  void Start(Descriptor fd, HttpLoop::Connections::iterator place);
  void Close();
  void CloseUnlessAnswering();

 private:
  enum class State : uint8_t {
    kIdle,
    kReading,
    kPaused,  // Between the header and the body, at the handler's wish.
    kHandling,
    kWriting,
    kLingering,  // Closing with input unread would reset the connection and lose the last answer.
    kClosed,
  };

  // One request and its answer.
  struct Turn {
    Turn() {}  // Without it, Clang takes a nested type with initializers to have no constructor.

    RequestReader reader;
    Cancellation cancellation;
    std::optional<HttpResponse> refusal;  // Sent once its small body has been passed over.
    size_t room = 0;                      // For the body, from the handler.
    std::unique_ptr<HttpHandler> handler;
  };

  const HttpRequest& request() const override { return turn_->reader.request(); }
  const Peer& peer() const override { return peer_; }
  std::string_view certificate_chain() const override { return *certificate_chain_; }
  Cancellation& cancellation() override { return turn_->cancellation; }
  void Respond(HttpResponse response) override;
  void AfterOthersReady(std::function<void()> task) override;
  std::function<void()> Pause() override;

  using Continuation = void (HttpConnection::*)();
  void WhenReady(Transport::Step step, Continuation next);
  void Enter(State state, Clock::duration allowed);
  void WatchDeadline();
  void DeadlinePassed();

  void AwaitInput();
  void Read();
  void Consume(std::string_view input);
  void ConsumeUnread();
  bool ReadHeader(std::string_view& input);
  bool Screen(std::string_view input);
  void Resume();
  void ConsumeBody(std::string_view input);
  bool MakeRoomForBody();
  void Refuse(HttpRefusal reason, int status, std::string_view cause);
  void Refuse(const RequestReader::Fault& fault);

  void Send(const HttpResponse& response, bool last);
  void Write();
  void Linger();

  HttpLoop& loop_;
  const Peer peer_;
  boost::asio::posix::stream_descriptor socket_;
  Transport transport_;
  HttpLoop::Connections::iterator place_;
  HttpLoop::Transfer transfer_{this};
  std::optional<std::string> certificate_chain_;

  State state_ = State::kIdle;
  Clock::time_point deadline_;
  boost::asio::steady_timer timer_;  // Never later than the deadline, and seldom set.

  std::string unread_;
  std::optional<Turn> turn_;
  std::string output_;
  size_t written_ = 0;
  bool last_answer_ = false;
};

}  // namespace ecsm::server
