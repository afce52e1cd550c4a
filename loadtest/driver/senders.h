// Sends the workload through one of the three kinds of RPC. Requests are serialized beforehand, so
// that the driver takes as little as it can of a processor that it may share with the server.
#pragma once

#include <grpcpp/grpcpp.h>

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tally.h"
#include "workload.h"

namespace ecsm::load {

// A tag on the completion queue, all of which are fired on one thread.
using Event = std::function<void(bool ok)>;

struct Link {
  std::vector<std::shared_ptr<grpc::Channel>> channels;
  grpc::CompletionQueue* queue = nullptr;
  std::string authorization;          // Empty for none.
  std::chrono::milliseconds timeout;  // Of a call, from when it is sent.
  const Workload* workload = nullptr;
  Tally* tally = nullptr;
  // Told of each request's end, on the queue's thread. `more` is false if the sender is broken.
  std::function<void(bool more)> on_answer;
};

class Sender {
 public:
  virtual ~Sender() = default;

  // From any thread. The request's latency counts from `intended`, however late it leaves.
  virtual void Send(Clock::time_point intended) = 0;
  // Gives up on whatever is unanswered, and returns once it needs the queue no more.
  virtual void Close() {}
};

std::unique_ptr<Sender> MakeUnarySender(const Link& link);
std::unique_ptr<Sender> MakeBatchSender(const Link& link, size_t batch_size);
// One stream on each channel.
std::unique_ptr<Sender> MakeStreamSender(const Link& link);

}  // namespace ecsm::load
