// The gRPC listener: CryptoService, health, reflection and any other services it is given.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "doors/grpc/call.h"
#include "doors/grpc/health.h"
#include "support/address.h"

namespace ecsm::server {

class RpcServer {
 public:
  struct Options {
    Address address;
    std::shared_ptr<grpc::ServerCredentials> credentials = grpc::InsecureServerCredentials();
    // They must outlive the server. The function makes one call of each of their methods wait.
    std::vector<grpc::Service*> other_services;
    std::function<void(Listener&)> listen_for_others;
    // Those that the health service knows, besides "".
    std::vector<std::string> service_names = {v1::CryptoService::service_full_name()};
    int network_threads = 1;
    std::chrono::milliseconds max_connection_age{0};  // Zero is no limit.
    std::chrono::milliseconds shutdown_grace{0};
  };

  // Call this before anything else of gRPC's, and before there are other threads.
  static void ConfigureGrpc();

  // The server is SERVING when this returns.
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(const Services& services,
                                                          Options options);
  // Takes no more calls and finishes those it has. Any left after the grace period are cancelled.
  ~RpcServer();

  // With the real port.
  const Address& address() const { return options_.address; }
  void ReportNotServing() { health_.ReportNotServing(); }

 private:
  RpcServer(const Services& services, Options options);
  void FinishCalls();

  const Services services_;
  Options options_;
  RawCryptoService service_;
  Health health_;
  StreamSet streams_;
  std::vector<std::unique_ptr<Listener>> listeners_;
  std::unique_ptr<grpc::Server> server_;
  std::vector<std::jthread> threads_;
};

}  // namespace ecsm::server
