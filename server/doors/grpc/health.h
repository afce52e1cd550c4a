// The gRPC health service, on a completion queue. gRPC's own uses the callback API, whose threads
// take turns with ours at reading every socket, and so add a hand-off to most calls.
#pragma once

#include <grpcpp/grpcpp.h>

#include <condition_variable>
#include <mutex>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "grpc/health/v1/health.grpc.pb.h"

namespace ecsm::server {

class Health {
 public:
  // Reports SERVING for these services, and for "", the whole server.
  explicit Health(std::vector<std::string> services) : services_(std::move(services)) {}

  grpc::Service& service() { return service_; }
  // Call this once the server has started. One thread must fire the queue's events.
  void Listen(grpc::ServerCompletionQueue& queue);
  void ReportNotServing();
  // Call this between shutting down the server and shutting down the queue.
  void AwaitLastCall();

 private:
  class Probe;
  using Protocol = grpc::health::v1::Health;

  const std::vector<std::string> services_;
  Protocol::WithRawMethod_Check<Protocol::WithRawMethod_Watch<Protocol::Service>> service_;

  std::mutex mu_;  // Guards all that follows, and the probes' own state.
  std::condition_variable none_left_;
  absl::flat_hash_set<Probe*> probes_;
  bool serving_ = true;
};

}  // namespace ecsm::server
