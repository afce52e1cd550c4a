// HTTP requests and responses as the doors see them.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ecsm::server {

inline constexpr size_t kMaxHttpHeaderBytes = 16 << 10;
inline constexpr size_t kMaxHttpHeaderFields = 100;

// The views last as long as the request's handler.
struct HttpRequest {
  // The first field of that name, in any letter case.
  std::optional<std::string_view> Header(std::string_view name) const;
  size_t CountHeaders(std::string_view name) const;
  // The first value of a parameter of the query, decoded.
  std::optional<std::string> Parameter(std::string_view name) const;

  std::string_view method;
  std::string path;  // Decoded.
  std::string_view query;
  std::vector<std::pair<std::string_view, std::string_view>> headers;
  std::string_view body;  // Empty until all of it has arrived.
};

// No value of a header may come from a caller.
struct HttpResponse {
  int status = 200;
  std::string_view content_type = "text/plain; charset=utf-8";
  std::string body = {};
  std::string_view cache_control = "no-store";
  std::vector<std::pair<std::string_view, std::string>> headers = {};
};

// Turns each %XX into its byte. Nothing if one is malformed.
std::optional<std::string> PercentDecoded(std::string_view text);

}  // namespace ecsm::server
