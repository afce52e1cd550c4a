// Reads one HTTP/1 request from bytes as they arrive. It keeps Beast's headers out of other files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "doors/http/message.h"

namespace ecsm::server {

class RequestReader {
 public:
  struct Fault {
    int status;
    std::string cause;
  };

  RequestReader();
  ~RequestReader();

  // Each takes what it can use from the front of `input`. What it leaves must come again, with the
  // bytes that follow it; while it waits for those, that is at most kMaxHttpHeaderBytes.
  std::optional<Fault> ReadHeader(std::string_view& input);
  std::optional<Fault> ReadBody(std::string_view& input);

  bool has_header() const { return has_header_; }
  bool has_body() const;

  // The rest are for when it has the header.
  const HttpRequest& request() const { return request_; }
  bool keep_alive() const;
  bool is_http_1_0() const;
  // The length that the header announces, or with chunks the length so far.
  uint64_t body_bytes() const;

 private:
  struct Parser;
  std::optional<Fault> TakeHeader();

  std::unique_ptr<Parser> parser_;
  HttpRequest request_;
  bool has_header_ = false;
};

// Such as "Not Found".
std::string_view ReasonPhrase(int status);

}  // namespace ecsm::server
