// The gRPC health service alone, in plaintext, for probes that cannot speak TLS: Kubernetes' own.
#pragma once

#include <grpcpp/server.h>

#include <memory>
#include <thread>

#include "absl/status/status.h"
#include "doors/grpc/health.h"
#include "support/address.h"

namespace ecsm::server {

class HealthListener {
 public:
  ~HealthListener();

  // Reports SERVING from now on. The port in `address` becomes the real one.
  absl::Status Start(Address& address);
  void ReportNotServing() { health_.ReportNotServing(); }

 private:
  Health health_{{}};
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
  std::jthread thread_;
};

}  // namespace ecsm::server
