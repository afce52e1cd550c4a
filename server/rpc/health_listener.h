// The gRPC health service alone, in plaintext, for probes that cannot speak TLS: Kubernetes' own.
#pragma once

#include <grpcpp/server.h>

#include <memory>

#include "absl/status/status.h"
#include "http/address.h"

namespace ecsm::server {

class HealthListener {
 public:
  ~HealthListener();

  // Reports SERVING from now on. The port in `address` becomes the real one.
  absl::Status Start(Address& address);
  // Does nothing if the listener was never started.
  void ReportNotServing();

 private:
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace ecsm::server
