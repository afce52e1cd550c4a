#include "doors/http/connection.h"

#include <openssl/crypto.h>

#include <boost/asio/post.hpp>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace ecsm::server {
namespace {

using Step = Transport::Step;

constexpr auto kLingerTime = std::chrono::seconds(5);
constexpr std::string_view kContinue = "HTTP/1.1 100 Continue\r\n\r\n";

// Assigning an empty string would keep the memory, and what is in it.
void FreeText(std::string& text) { std::string().swap(text); }

bool ExpectsContinue(const HttpRequest& request) {
  return absl::EqualsIgnoreCase(Absl(request.Header("Expect").value_or("")), "100-continue");
}

}  // namespace

HttpConnection::HttpConnection(HttpLoop& loop, int fd, Peer peer, TlsSession session)
    : loop_(loop),
      peer_(std::move(peer)),
      socket_(loop.io()),
      transport_(fd, std::move(session)),
      timer_(loop.io()) {}

void HttpConnection::Start(Descriptor fd, HttpLoop::Connections::iterator place) {
  place_ = place;
  boost::system::error_code error;
  socket_.assign(fd.get(), error);  // NOLINT(bugprone-unused-return-value): it is `error`
  if (error) return Close();
  fd.Release();
  deadline_ = Clock::now() + loop_.options().request_time;
  WatchDeadline();
  Read();
}

void HttpConnection::Close() {
  const auto self = shared_from_this();
  boost::system::error_code ignored;
  socket_.close(ignored);  // NOLINT(bugprone-unused-return-value)
  timer_.cancel();
  loop_.Hold(transfer_, 0);
  if (state_ == State::kHandling || state_ == State::kPaused) {
    // The answer, or Resume, will find the socket closed and come back here.
    turn_->cancellation.cancelled = true;
  } else if (std::exchange(state_, State::kClosed) != State::kClosed) {
    turn_.reset();
    FreeText(output_);
    loop_.Remove(place_);
  }
}

void HttpConnection::CloseUnlessAnswering() {
  if (state_ != State::kPaused && state_ != State::kHandling && state_ != State::kWriting) Close();
}

// A wait is void once the state has changed, as it does when a deadline passes.
void HttpConnection::WhenReady(Step step, Continuation next) {
  if (step == Step::kBadTls) loop_.counts().Count(HttpRefusal::kTls);
  if (step == Step::kBadTls && state_ != State::kWriting) return Linger();
  if (step != Step::kNeedsToRead && step != Step::kNeedsToWrite) return Close();
  using Socket = boost::asio::posix::stream_descriptor;
  socket_.async_wait(step == Step::kNeedsToRead ? Socket::wait_read : Socket::wait_write,
                     [self = shared_from_this(), next, state = state_](auto error) {
                       if (self->state_ != state) return;
                       error ? self->Close() : (*self.*next)();
                     });
}

void HttpConnection::Enter(State state, Clock::duration allowed) {
  state_ = state;
  deadline_ = Clock::now() + allowed;
  if (deadline_ < timer_.expiry()) WatchDeadline();
}

void HttpConnection::WatchDeadline() {
  timer_.expires_at(std::min(deadline_, Clock::now() + loop_.options().request_time));
  timer_.async_wait([self = shared_from_this()](boost::system::error_code cancelled) {
    if (cancelled || !self->socket_.is_open()) return;
    if (Clock::now() >= self->deadline_) self->DeadlinePassed();
    if (self->socket_.is_open()) self->WatchDeadline();
  });
}

void HttpConnection::DeadlinePassed() {
  if (state_ == State::kReading) {
    return Refuse(HttpRefusal::kDeadline, 408, "the request took too long to arrive");
  }
  if (state_ == State::kHandling || state_ == State::kWriting) {
    loop_.counts().Count(HttpRefusal::kDeadline);
  }
  Close();
}

void HttpConnection::AwaitInput() {
  if (!transport_.HasBuffered()) return WhenReady(Step::kNeedsToRead, &HttpConnection::Read);
  boost::asio::post(loop_.io(), [self = shared_from_this(), state = state_] {
    if (self->state_ == state) self->Read();
  });
}

// One read at a time, so that a fast sender takes turns with the others.
void HttpConnection::Read() {
  const std::span<char> scratch = loop_.scratch();
  const auto [step, bytes] = transport_.Read(scratch);
  if (step != Step::kMoved) return WhenReady(step, &HttpConnection::Read);
  if (state_ == State::kLingering) {
    AwaitInput();
  } else if (unread_.empty()) {
    Consume({scratch.data(), bytes});
  } else {
    unread_.append(scratch.data(), bytes);
    ConsumeUnread();
  }
  OPENSSL_cleanse(scratch.data(), bytes);
}

void HttpConnection::ConsumeUnread() { Consume(std::exchange(unread_, {})); }

void HttpConnection::Consume(std::string_view input) {
  if (state_ == State::kIdle) {
    Enter(State::kReading, loop_.options().request_time);
    turn_.emplace();
  }
  if (turn_->reader.has_header() || ReadHeader(input)) ConsumeBody(input);
}

void HttpConnection::ConsumeBody(std::string_view input) {
  RequestReader& reader = turn_->reader;
  if (reader.has_header()) {
    if (const auto fault = reader.ReadBody(input)) return Refuse(*fault);
    if (!MakeRoomForBody()) return;
  }
  unread_ = input;
  if (!reader.has_body()) return AwaitInput();

  loop_.Hold(transfer_, 0);
  if (turn_->refusal) return Send(*turn_->refusal, false);
  // The handler's work stops at its own deadline, which leaves it time to say so.
  Enter(State::kHandling, 2 * loop_.options().request_time);
  turn_->cancellation.deadline = deadline_ - loop_.options().request_time;
  turn_->handler->Handle();
}

// False if the request has been refused or paused.
bool HttpConnection::ReadHeader(std::string_view& input) {
  RequestReader& reader = turn_->reader;
  const std::optional<RequestReader::Fault> fault = reader.ReadHeader(input);
  if (reader.has_header()) {
    if (!certificate_chain_) certificate_chain_ = transport_.ClientCertificateChain();
    turn_->handler = loop_.router()(*this);
  }
  if (fault) Refuse(*fault);
  if (fault || !reader.has_header()) return !fault;

  if (const auto host = request().Header("Host"); host && loop_.IsForeignHost(*host)) {
    Refuse(HttpRefusal::kHost, 421,
           "on loopback, Host must be localhost, an IP address or the name that is listened on");
    return false;
  }
  return Screen(input);
}

// `input` is what came after the header. False if the request has been refused or paused.
bool HttpConnection::Screen(std::string_view input) {
  turn_->refusal = turn_->handler->Screen();
  if (state_ == State::kPaused) {
    unread_ = input;
    return false;
  }
  if (!MakeRoomForBody()) return false;
  if (turn_->reader.has_body() || !input.empty() || !ExpectsContinue(request())) return true;
  if (turn_->refusal) {
    Send(*turn_->refusal, true);
    return false;
  }
  // This fails only for a client that waits for leave to send while it leaves answers unread.
  if (transport_.Write(kContinue).bytes == kContinue.size()) return true;
  Close();
  return false;
}

// False if the request has been refused.
bool HttpConnection::MakeRoomForBody() {
  const uint64_t bytes = turn_->reader.body_bytes();
  const size_t limit = loop_.options().max_body_bytes;
  if (bytes > limit) {
    Refuse(HttpRefusal::kBody, 413,
           limit == 0 ? "this port takes no request with a body"
                      : absl::StrCat("the request's body is over the limit of ", limit, " bytes"));
    return false;
  }
  if (bytes <= std::max(turn_->room, HttpHandler::kSmallBody)) return true;
  // A body of unknown length doubles its buffer as it grows.
  const size_t room = request().Header("Content-Length") ? bytes : 2 * bytes;
  if (!turn_->refusal) turn_->refusal = turn_->handler->MakeRoom(room - turn_->room);
  if (turn_->refusal) {
    Send(*turn_->refusal, true);
    return false;
  }
  turn_->room = room;
  loop_.Hold(transfer_, room);
  return true;
}

void HttpConnection::Refuse(HttpRefusal reason, int status, std::string_view cause) {
  loop_.counts().Count(reason);
  Send(turn_->handler ? turn_->handler->Word(status, cause) : PlainRefusal(status, cause), true);
}

void HttpConnection::Refuse(const RequestReader::Fault& fault) {
  Refuse(fault.status == 431 ? HttpRefusal::kHeader : HttpRefusal::kMalformed, fault.status,
         fault.cause);
}

void HttpConnection::Respond(HttpResponse response) {
  boost::asio::post(loop_.io(), [this, response = std::move(response)] {
    const auto self = shared_from_this();
    state_ = State::kWriting;
    socket_.is_open() ? Send(response, false) : Close();
  });
}

void HttpConnection::AfterOthersReady(std::function<void()> task) {
  boost::asio::post(loop_.io(), std::move(task));
}

std::function<void()> HttpConnection::Pause() {
  state_ = State::kPaused;
  return [this] { boost::asio::post(loop_.io(), [this] { Resume(); }); };
}

void HttpConnection::Resume() {
  const auto self = shared_from_this();
  state_ = State::kReading;
  if (!socket_.is_open()) return Close();
  const std::string input = std::exchange(unread_, {});
  if (Screen(input)) ConsumeBody(input);
}

void HttpConnection::Send(const HttpResponse& response, bool last) {
  const RequestReader& reader = turn_->reader;
  last_answer_ = last || loop_.draining() || !reader.keep_alive();
  output_.reserve(256 + response.body.size());
  absl::StrAppend(&output_, "HTTP/1.1 ", response.status, " ", Absl(ReasonPhrase(response.status)),
                  "\r\nDate: ", loop_.Date(), "\r\nCache-Control: ", Absl(response.cache_control));
  if (response.status != 204) {
    absl::StrAppend(&output_, "\r\nContent-Type: ", Absl(response.content_type),
                    "\r\nContent-Length: ", response.body.size());
  }
  for (const auto& [name, value] : response.headers) {
    absl::StrAppend(&output_, "\r\n", Absl(name), ": ", value);
  }
  output_ += last_answer_           ? "\r\nConnection: close\r\n\r\n"
             : reader.is_http_1_0() ? "\r\nConnection: keep-alive\r\n\r\n"
                                    : "\r\n\r\n";
  if (request().method != "HEAD" && response.status != 204) output_ += response.body;
  written_ = 0;
  Enter(State::kWriting, loop_.options().request_time);
  Write();
}

void HttpConnection::Write() {
  while (written_ < output_.size()) {
    const auto [step, bytes] = transport_.Write(std::string_view(output_).substr(written_));
    written_ += bytes;
    if (step == Step::kMoved) continue;
    if (output_.size() > HttpHandler::kSmallBody) loop_.Hold(transfer_, output_.size());
    return WhenReady(step, &HttpConnection::Write);
  }
  FreeText(output_);
  turn_.reset();
  loop_.Hold(transfer_, 0);
  if (last_answer_ || loop_.draining()) return Linger();
  Enter(State::kIdle, loop_.options().idle_time);
  if (unread_.empty()) return AwaitInput();
  boost::asio::post(loop_.io(), [self = shared_from_this()] {
    if (self->state_ == State::kIdle) self->ConsumeUnread();
  });
}

void HttpConnection::Linger() {
  transport_.EndWriting();
  if (loop_.draining()) return Close();
  turn_.reset();
  FreeText(unread_);
  loop_.Hold(transfer_, 0);
  Enter(State::kLingering, kLingerTime);
  AwaitInput();
}

}  // namespace ecsm::server
