// A small HTTP listener for GET requests. It keeps the HTTP library's header out of other files.
#pragma once

#include <openssl/types.h>

#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "support/address.h"

namespace httplib {
class Server;
}

namespace ecsm::server {

struct HttpResponse {
  int status = 200;
  std::string content_type = "text/plain; charset=utf-8";
  std::string body;
  std::string cache_control = "no-store";
};

class HttpServer {
 public:
  // Given what the pattern's groups matched. It runs on the listener's own threads, and may block.
  using Handler = std::function<HttpResponse(const std::vector<std::string>& groups)>;

  // Gives a new connection its certificate and key, or fails.
  using PresentCertificate = std::function<bool(SSL* connection)>;

  // With `present`, it speaks HTTPS.
  explicit HttpServer(PresentCertificate present = nullptr);
  ~HttpServer();

  // `pattern` is a regular expression for the whole path. Call this before Start.
  void Get(const std::string& pattern, Handler handler);
  // Returns the address with its real port.
  absl::StatusOr<Address> Start(Address address);

 private:
  PresentCertificate present_;
  std::unique_ptr<httplib::Server> server_;
  std::thread thread_;
};

// OK if a GET of `path` is answered with 200 within a few seconds.
absl::Status HttpProbe(const Address& address, const std::string& path);

}  // namespace ecsm::server
