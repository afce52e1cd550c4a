#include "doors/grpc/health_listener.h"

#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>

#include <chrono>

#include "doors/grpc/event.h"

namespace ecsm::server {
namespace {

// A thread that waits on a queue takes turns at reading all of the process's sockets, which slows
// the real calls. So this one only looks in.
void LookInOn(grpc::CompletionQueue* queue) {
  void* tag = nullptr;
  bool ok = false;
  for (;;) {
    const auto next = queue->AsyncNext(&tag, &ok, gpr_inf_past(GPR_CLOCK_MONOTONIC));
    if (next == grpc::CompletionQueue::SHUTDOWN) return;
    if (next == grpc::CompletionQueue::GOT_EVENT) {
      static_cast<Event*>(tag)->Fire(ok);
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
  }
}

}  // namespace

absl::Status HealthListener::Start(Address& address) {
  if (absl::Status bindable = address.CheckBindable(); !bindable.ok()) return bindable;
  const std::string wanted = address.ToString();

  // Anyone may call this server, so it gets only what a probe needs.
  grpc::ServerBuilder builder;
  builder.AddListeningPort(wanted, grpc::InsecureServerCredentials(), &address.port);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.SetMaxReceiveMessageSize(1 << 10);
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(8 << 20).SetMaxThreads(4));
  builder.RegisterService(&health_.service());
  queue_ = builder.AddCompletionQueue();
  server_ = builder.BuildAndStart();
  thread_ = std::jthread(LookInOn, queue_.get());
  if (!server_) return absl::UnavailableError("cannot listen on " + wanted);
  health_.Listen(*queue_);
  return absl::OkStatus();
}

HealthListener::~HealthListener() {
  // No waiting: a health watch never ends by itself.
  if (server_) server_->Shutdown(std::chrono::system_clock::now());
  health_.AwaitLastCall();
  if (queue_) queue_->Shutdown();
}

}  // namespace ecsm::server
