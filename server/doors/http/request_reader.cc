#include "doors/http/request_reader.h"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/status.hpp>
#include <boost/beast/http/string_body.hpp>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "support/text.h"

namespace ecsm::server {
namespace {

namespace beast = boost::beast;
using Fault = RequestReader::Fault;

std::string_view View(beast::string_view text) { return {text.data(), text.size()}; }

Fault Malformed(std::string_view cause) {
  return {400, absl::StrCat("the request is not valid HTTP/1.1: ", Absl(cause))};
}

Fault HeaderTooLarge() {
  return {431, absl::StrCat("the request's header is over the limit of ", kMaxHttpHeaderBytes >> 10,
                            " KiB or ", kMaxHttpHeaderFields, " fields")};
}

// Clients of another protocol would otherwise wait for the deadline.
std::optional<Fault> CheckFirstLine(std::string_view input) {
  if (input.front() == '\x16') return Malformed("this port does not use TLS");
  if (input.starts_with("PRI * HTTP/2"))
    return Malformed("this port serves neither HTTP/2 nor gRPC");
  if (!absl::ascii_isalpha(input.front())) return Malformed("it does not start with a method");
  const size_t end = input.find('\n');
  if (end != std::string_view::npos && input[end - 1] != '\r') {
    return Malformed("its lines must end with CR LF");
  }
  return std::nullopt;
}

bool IsAbsentOr(const HttpRequest& request, std::string_view name, absl::string_view value) {
  const std::optional<std::string_view> found = request.Header(name);
  return !found || (absl::EqualsIgnoreCase(Absl(*found), value) && request.CountHeaders(name) == 1);
}

}  // namespace

struct RequestReader::Parser : beast::http::request_parser<beast::http::string_body> {
  // Says whether it went well, which includes that it needs more.
  std::optional<Fault> Put(std::string_view& input, size_t most) {
    beast::error_code error;
    input.remove_prefix(put(boost::asio::const_buffer(input.data(), most), error));
    if (!error || error == beast::http::error::need_more) return std::nullopt;
    return Malformed(error.message());
  }
};

RequestReader::RequestReader() : parser_(std::make_unique<Parser>()) {
  parser_->header_limit(2 * kMaxHttpHeaderBytes);  // Both limits are kept outside the parser.
  parser_->body_limit(std::numeric_limits<uint64_t>::max());
}

RequestReader::~RequestReader() = default;

std::optional<Fault> RequestReader::ReadHeader(std::string_view& input) {
  while (input.starts_with("\r\n")) input.remove_prefix(2);
  if (input.empty() || input == "\r") return std::nullopt;
  if (std::optional<Fault> fault = CheckFirstLine(input)) return fault;
  // Parsed fields take many times the memory of their text, so a header stays text until it ends.
  const size_t end = input.substr(0, kMaxHttpHeaderBytes).find("\r\n\r\n");
  if (end == std::string_view::npos) {
    return input.size() < kMaxHttpHeaderBytes ? std::nullopt : std::optional(HeaderTooLarge());
  }
  if (static_cast<size_t>(std::ranges::count(input.substr(0, end), '\n')) > kMaxHttpHeaderFields) {
    return HeaderTooLarge();
  }
  if (std::optional<Fault> fault = parser_->Put(input, end + 4)) return fault;
  if (!parser_->is_header_done()) return Malformed("its header is incomplete");
  return TakeHeader();
}

std::optional<Fault> RequestReader::TakeHeader() {
  const auto& message = parser_->get();
  request_.method = View(message.method_string());
  request_.headers.reserve(std::distance(message.begin(), message.end()));
  for (const auto& field : message) {
    request_.headers.emplace_back(View(field.name_string()), View(field.value()));
  }
  const std::string_view target = View(message.target());
  const size_t mark = target.find('?');
  if (mark != std::string_view::npos) request_.query = target.substr(mark + 1);
  std::optional<std::string> path = PercentDecoded(target.substr(0, mark));
  if (!path) return Malformed("its path has a % without two hexadecimal digits");
  request_.path = *std::move(path);
  has_header_ = true;

  if (request_.CountHeaders("Host") > 1) return Malformed("it has more than one Host");
  // A proxy in front might see the end of such a body elsewhere than we do.
  if (!IsAbsentOr(request_, "Transfer-Encoding", "chunked") ||
      (is_http_1_0() && request_.Header("Transfer-Encoding"))) {
    return Fault{501, "the only Transfer-Encoding is chunked, in HTTP/1.1"};
  }
  if (!IsAbsentOr(request_, "Content-Encoding", "identity")) {
    return Fault{415, "compressed requests are not read; send the body without Content-Encoding"};
  }
  return std::nullopt;
}

std::optional<Fault> RequestReader::ReadBody(std::string_view& input) {
  for (size_t before = 0; !parser_->is_done() && !input.empty() && input.size() != before;) {
    before = input.size();
    // Unless it is in a chunk's data, the parser sees no more than a header's worth at once.
    if (std::optional<Fault> fault = parser_->Put(input, std::min(before, kMaxHttpHeaderBytes))) {
      return fault;
    }
  }
  if (parser_->is_done()) {
    request_.body = parser_->get().body();
  } else if (input.size() >= kMaxHttpHeaderBytes) {
    return HeaderTooLarge();  // Of a chunk, or the trailer.
  }
  return std::nullopt;
}

bool RequestReader::has_body() const { return has_header_ && parser_->is_done(); }
bool RequestReader::keep_alive() const { return parser_->keep_alive(); }
bool RequestReader::is_http_1_0() const { return parser_->get().version() < 11; }

uint64_t RequestReader::body_bytes() const {
  return parser_->content_length().value_or(parser_->get().body().size());
}

std::string_view ReasonPhrase(int status) {
  return View(beast::http::obsolete_reason(beast::http::int_to_status(status)));
}

}  // namespace ecsm::server
