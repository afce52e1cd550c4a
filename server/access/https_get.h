// Fetches a small document over HTTPS, through libcurl.
#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"

namespace ecsm::server {

struct HttpsRequest {
  std::string url;
  std::filesystem::path ca_file;     // If empty, SSL_CERT_FILE or else libcurl's authorities.
  std::filesystem::path token_file;  // Holds a bearer token to send, unless empty.
  size_t max_bytes = 0;
  std::chrono::steady_clock::time_point deadline;
  std::stop_token stop;  // Heeded within a second.
};

// The body of an answer with status 200. It blocks, and follows no redirection.
absl::StatusOr<std::string> HttpsGet(const HttpsRequest& request);

}  // namespace ecsm::server
