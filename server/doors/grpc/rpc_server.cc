// Builds the gRPC server, runs its completion queues, and shuts it down.
#include "doors/grpc/rpc_server.h"

#include <grpc/grpc.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/resource_quota.h>
#include <pthread.h>

#include <climits>
#include <cstdlib>
#include <future>
#include <utility>

namespace ecsm::server {
namespace {

constexpr int kMaxRequestBytes = 4 << 20;
// Calls of each method that wait for a request, on each queue. gRPC holds further requests itself.
constexpr int kWaitingCalls = 16;
// What gRPC may hold beyond the queue's own limit, before it narrows its flow-control windows.
constexpr int64_t kTransportBytes = 64 << 20;
constexpr int kMaxSynchronousThreads = 64;
// A queue that other calls keep from running dry must not starve those that gave way.
constexpr int kMostEventsGivenWayTo = 128;
// How long other services' calls may go on once CryptoService has none left.
constexpr std::chrono::seconds kLastCallsGrace{1};

void Tune(grpc::ServerBuilder& builder, const RpcServer::Options& options, int64_t queue_bytes) {
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  // With gRPC's default, a second server would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  // A vanished client must not hold its streams for ever, and a live one may ping as it likes.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
  if (const int64_t age = options.max_connection_age.count(); age > 0) {
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS,
                               static_cast<int>(std::min<int64_t>(age, INT_MAX)));
  }
  grpc::ResourceQuota quota;
  quota.Resize(queue_bytes + kTransportBytes).SetMaxThreads(kMaxSynchronousThreads);
  builder.SetResourceQuota(quota);
}

// gRPC looks at the sockets only when the queue is empty, and a busy stream would never let it be.
// So calls give way from time to time, and go on once it has run dry.
void Serve(Listener* listener) {
  pthread_setname_np(pthread_self(), "ecsm-network");
  void* tag = nullptr;
  bool ok = false;
  for (int fired = 0;;) {
    const auto deadline = listener->giving_way.empty() ? gpr_inf_future : gpr_inf_past;
    const auto next = listener->queue->AsyncNext(&tag, &ok, deadline(GPR_CLOCK_MONOTONIC));
    if (next == grpc::CompletionQueue::SHUTDOWN) return;
    if (next == grpc::CompletionQueue::GOT_EVENT) {
      static_cast<Event*>(tag)->Fire(ok);
      if (listener->giving_way.empty() || ++fired < kMostEventsGivenWayTo) continue;
    }
    fired = 0;
    for (Event* event : std::exchange(listener->giving_way, {})) event->Fire(true);
  }
}

}  // namespace

void RpcServer::ConfigureGrpc() {
#if GRPC_CPP_VERSION_MAJOR > 1 || GRPC_CPP_VERSION_MINOR >= 70
  // These would read the sockets on a pool of gRPC's own, at the price of a hand-off for each call.
  setenv("GRPC_EXPERIMENTS", "-event_engine_listener,-event_engine_client", /*overwrite=*/0);
#endif
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
}

RpcServer::RpcServer(const Services& services, Options options)
    : services_(services), options_(std::move(options)), health_(options_.service_names) {}

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(const Services& services,
                                                            Options options) {
  if (absl::Status bindable = options.address.CheckBindable(); !bindable.ok()) return bindable;
  std::unique_ptr<RpcServer> self(new RpcServer(services, std::move(options)));
  Options& chosen = self->options_;
  const std::string address = chosen.address.ToString();

  grpc::ServerBuilder builder;
  Tune(builder, chosen, services.admission.limit().bytes);
  builder.AddListeningPort(address, chosen.credentials, &chosen.address.port);
  builder.RegisterService(&self->service_);
  builder.RegisterService(&self->health_.service());
  for (grpc::Service* other : chosen.other_services) builder.RegisterService(other);
  for (int i = 0; i < chosen.network_threads; ++i) {
    self->listeners_.emplace_back(new Listener{self->services_, self->service_, self->streams_,
                                               builder.AddCompletionQueue()});
  }
  self->server_ = builder.BuildAndStart();
  for (const auto& listener : self->listeners_) {
    for (int i = 0; self->server_ && i < kWaitingCalls; ++i) {
      for (const Operation operation : kAllOperations) ListenForSingle(*listener, operation);
      ListenForBatch(*listener);
      ListenForStream(*listener);
      ListenForCapabilities(*listener);
      if (chosen.listen_for_others) chosen.listen_for_others(*listener);
    }
    self->threads_.emplace_back(Serve, listener.get());
  }
  if (!self->server_) return absl::UnavailableError("cannot listen on " + address);
  self->health_.Listen(*self->listeners_.front()->queue);
  return self;
}

RpcServer::~RpcServer() {
  if (server_) FinishCalls();
  for (const auto& listener : listeners_) listener->queue->Shutdown();
  threads_.clear();
}

void RpcServer::FinishCalls() {
  ReportNotServing();
  std::future<void> shutdown = std::async(std::launch::async, [this] {
    server_->Shutdown(std::chrono::system_clock::now() + options_.shutdown_grace);
  });
  streams_.DrainAll();
  for (const auto& listener : listeners_) {
    while (const int calls = listener->calls) listener->calls.wait(calls);
  }
  // A health watch or a reflection stream never ends by itself.
  if (shutdown.wait_for(kLastCallsGrace) == std::future_status::timeout) {
    grpc_server_cancel_all_calls(server_->c_server());
  }
  shutdown.wait();
  health_.AwaitLastCall();
}

}  // namespace ecsm::server
