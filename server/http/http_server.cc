// The HTTP listener and probe, on cpp-httplib.
#include "http/http_server.h"

#include <httplib.h>

#include "absl/strings/str_cat.h"

namespace ecsm::server {
namespace {

constexpr size_t kThreads = 8;
constexpr time_t kTimeoutSeconds = 2;

// The library's older versions pass a reference, and its newer ones a handle.
[[maybe_unused]] SSL_CTX* ContextOf(SSL_CTX& context) { return &context; }
[[maybe_unused]] SSL_CTX* ContextOf(void* context) { return static_cast<SSL_CTX*>(context); }

std::unique_ptr<httplib::Server> NewServer(HttpServer::PresentCertificate& present) {
  if (!present) return std::make_unique<httplib::Server>();
  return std::make_unique<httplib::SSLServer>([&present](auto&& context) {
    const auto on_hello = [](SSL* connection, void* function) {
      return (*static_cast<HttpServer::PresentCertificate*>(function))(connection) ? 1 : 0;
    };
    SSL_CTX_set_cert_cb(ContextOf(context), on_hello, &present);
    return SSL_CTX_set_min_proto_version(ContextOf(context), TLS1_2_VERSION) == 1;
  });
}

}  // namespace

HttpServer::HttpServer(PresentCertificate present)
    : present_(std::move(present)), server_(NewServer(present_)) {
  server_->new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  // The library's default is SO_REUSEPORT, with which a second server would silently share the
  // port.
  server_->set_socket_options([](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  // A connection holds a thread, so none is kept open or waited for for long.
  server_->set_keep_alive_max_count(1);
  server_->set_keep_alive_timeout(kTimeoutSeconds);
  server_->set_read_timeout(kTimeoutSeconds);
  server_->set_payload_max_length(0);
}

HttpServer::~HttpServer() {
  server_->stop();
  if (thread_.joinable()) thread_.join();
}

void HttpServer::Get(const std::string& pattern, Handler handler) {
  server_->Get(pattern, [handler = std::move(handler)](const httplib::Request& request,
                                                       httplib::Response& response) {
    std::vector<std::string> groups;
    for (size_t i = 1; i < request.matches.size(); ++i) groups.push_back(request.matches[i]);
    const HttpResponse answer = handler(groups);
    response.status = answer.status;
    response.set_header("Cache-Control", answer.cache_control);
    response.set_content(answer.body, answer.content_type);
  });
}

absl::StatusOr<Address> HttpServer::Start(Address address) {
  if (absl::Status bindable = address.CheckBindable(); !bindable.ok()) return bindable;
  const int port = address.port == 0 ? server_->bind_to_any_port(address.host)
                   : server_->bind_to_port(address.host, address.port) ? address.port
                                                                       : -1;
  if (port < 0)
    return absl::UnavailableError(absl::StrCat("cannot listen on ", address.ToString()));
  thread_ = std::thread([this] { server_->listen_after_bind(); });
  while (!server_->is_running()) std::this_thread::yield();  // Until then, stop() has no effect.
  return Address{std::move(address.host), port};
}

absl::Status HttpProbe(const Address& address, const std::string& path) {
  httplib::Client client(address.host, address.port);
  client.set_connection_timeout(kTimeoutSeconds);
  client.set_read_timeout(kTimeoutSeconds);
  const httplib::Result result = client.Get(path);
  if (result && result->status == 200) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat(
      "http://", address.ToString(), path, ": ",
      result ? absl::StrCat("status ", result->status) : httplib::to_string(result.error())));
}

}  // namespace ecsm::server
