#include "connection.h"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <charconv>

namespace ecsm::pkcs11 {
namespace {

namespace http = boost::beast::http;

constexpr size_t kReadBytes = 8192;         // A header must fit.
constexpr size_t kMaxBodyBytes = 64 << 20;  // Well over a page of keys with their certificates.

// A body may hold a shared secret, so even part of one is wiped.
struct WipingParser : http::response_parser<http::string_body> {
  ~WipingParser() override { TakeBody(); }

  SecretString TakeBody() {
    SecretString body;
    body.Reveal().swap(get().body());
    return body;
  }
};

std::string HostHeader(const Url& url) {
  if (url.host.empty()) return "localhost";
  const bool is_ipv6 = url.host.find(':') != std::string::npos;
  return (is_ipv6 ? "[" + url.host + "]" : url.host) + ":" + url.port;
}

}  // namespace

Connection::Connection(const Url& url, const std::optional<TlsContext>& tls, Deadline deadline)
    : url_(url), socket_(url, deadline) {
  if (url.tls) tls_.emplace(*tls, url, socket_, deadline);
}

Response Connection::Post(const Request& request, Deadline deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  if (left.count() <= 0) throw NoAnswer(NoAnswer::Kind::kLate, "no answer in time");
  SecretString message;
  std::string& text = message.Reveal();
  text.reserve(256 + url_.host.size() + request.token.size() + request.body.size());
  text.append("POST /ecsm.v1.").append(request.method).append(" HTTP/1.1");
  text.append("\r\nHost: ").append(HostHeader(url_));
  text.append("\r\nContent-Type: application/json");
  text.append("\r\nContent-Length: ").append(std::to_string(request.body.size()));
  text.append("\r\nConnect-Timeout-Ms: ").append(std::to_string(left.count()));
  if (!request.token.empty()) text.append("\r\nAuthorization: Bearer ").append(request.token);
  text.append("\r\n\r\n").append(request.body);
  tls_ ? tls_->Send(text, deadline) : socket_.Send(text, deadline);
  return ReadResponse(deadline);
}

Response Connection::ReadResponse(Deadline deadline) {
  WipingParser parser;
  parser.eager(true);
  parser.header_limit(kReadBytes);
  parser.body_limit(kMaxBodyBytes);
  SecretString input;
  std::string& buffer = input.Reveal();
  buffer.resize(kReadBytes);
  size_t held = 0;
  while (!parser.is_done()) {
    const std::span<char> room = std::span(buffer).subspan(held);
    held += tls_ ? tls_->Receive(room, deadline) : socket_.Receive(room, deadline);
    boost::beast::error_code error;
    const size_t used = parser.put(boost::asio::const_buffer(buffer.data(), held), error);
    held -= used;
    std::memmove(buffer.data(), buffer.data() + used, held);
    if ((error && error != http::error::need_more) || held == buffer.size()) {
      throw NoAnswer(NoAnswer::Kind::kLasting,
                     "the answer is not the HTTP of ecsmd's --http_listen: " + error.message());
    }
  }
  const auto retry_after = parser.get()[http::field::retry_after];
  unsigned seconds = 0;
  std::from_chars(retry_after.data(), retry_after.data() + retry_after.size(), seconds);
  return {.status = parser.get().result_int(),
          .body = parser.TakeBody(),
          .retry_after = std::chrono::seconds(seconds),
          .keep_alive = parser.keep_alive() && held == 0};
}

}  // namespace ecsm::pkcs11
