// Builds the gRPC server, gives it connections, and shuts it down. We accept them ourselves, so
// that we can ask the kernel whose each is, and bound their number.
#include "doors/grpc/grpc_door.h"

#include <grpc/grpc.h>
#include <grpcpp/grpcpp.h>

#include <climits>
#include <cstdlib>
#include <future>
#include <vector>

#include "doors/grpc/credentials.h"
#include "doors/grpc/network_thread.h"
#include "doors/grpc/tls_buffers.h"
#include "support/acceptor.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

// Besides the streams that --max_streams allows. A client keeps further calls in its own queue.
constexpr int kCallsOnAConnection = 1024;
// What a client may send on a call before we ask for a message.
constexpr int kCallWindowBytes = 64 << 10;
constexpr size_t kMaxWaitingCalls = 2048;
constexpr size_t kUploadBytes = 96 << 20;
constexpr size_t kMaxProbeConnections = 256;
// How long a client that does not answer our goodbye may hold up the stop.
constexpr std::chrono::seconds kLastConnectionsGrace{1};

void SetTime(grpc::ServerBuilder& builder, const char* name, std::chrono::milliseconds time) {
  if (time.count() == 0) return;
  builder.AddChannelArgument(name, static_cast<int>(std::min<int64_t>(time.count(), INT_MAX)));
}

void Tune(grpc::ServerBuilder& builder, const GrpcDoor::Options& options, int64_t max_streams) {
  using std::chrono::seconds;
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
  const int calls_on_a_connection = static_cast<int>(max_streams) + kCallsOnAConnection;
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, calls_on_a_connection);
  // After this many, the most that gRPC allows, it goes on with a connection on a thread of its
  // own, and can then make calls faster than we end them.
  builder.AddChannelArgument("grpc.http2.max_requests_per_read", 10'000);
  // Probing would widen every call's window to megabytes, for callers that are not yet known too.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, kCallWindowBytes);
  // Past this gRPC cancels calls without a word. A network thread takes all the calls that have
  // arrived before it reads another socket, but a worker that writes to one may read it too.
  const int most_pending = static_cast<int>(
      std::min<int64_t>(int64_t{calls_on_a_connection} * (options.network_threads + 5), INT_MAX));
  builder.AddChannelArgument("grpc.server.max_pending_requests", most_pending);
  builder.AddChannelArgument("grpc.server.max_pending_requests_hard_limit", most_pending);
  // A vanished client must not hold its streams for ever, and a live one may ping as it likes.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  SetTime(builder, GRPC_ARG_KEEPALIVE_TIME_MS, seconds(60));
  SetTime(builder, GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, seconds(5));
  SetTime(builder, GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, seconds(20));
  SetTime(builder, GRPC_ARG_MAX_CONNECTION_AGE_MS, options.max_connection_age);
  SetTime(builder, GRPC_ARG_MAX_CONNECTION_IDLE_MS, options.max_connection_idle);
}

class OpenDoor final : public GrpcDoor {
 public:
  OpenDoor(const Service& service, Options options)
      : options_(std::move(options)),
        state_{service, options_.client_certificates != ClientCertificates::kNone} {}

  ~OpenDoor() override {
    if (server_) FinishCalls();
    for (const auto& thread : threads_) thread->Stop();
  }

  absl::Status Start() {
    ECSM_ASSIGN_OR_RETURN(main_port_, Bind(options_.address, options_.max_connections,
                                           state_.service.AsksForOwner()));
    if (options_.probe_address) {
      const size_t most = std::min(kMaxProbeConnections, options_.max_connections / 4 + 1);
      ECSM_ASSIGN_OR_RETURN(probe_port_, Bind(*options_.probe_address, most, false));
    }
    ECSM_RETURN_IF_ERROR(StartServer());
    Serve(*main_port_, [this](const Peer& peer) {
      return !state_.service.AsksForOwner() || peer.IsOwner() ? Entrance::kMain : Entrance::kGuest;
    });
    if (probe_port_) Serve(*probe_port_, [](const Peer&) { return Entrance::kProbe; });
    return absl::OkStatus();
  }

  const Address& address() const override { return main_port_->address(); }
  std::optional<Address> probe_address() const override {
    return probe_port_ ? std::optional(probe_port_->address()) : std::nullopt;
  }

  void SetServing(bool serving) override {
    if (state_.serving.exchange(serving) != serving) AnnounceChange();
  }

 private:
  using Inlet = grpc::experimental::ExternalConnectionAcceptor;

  static absl::StatusOr<std::unique_ptr<Acceptor>> Bind(const Address& address, size_t most,
                                                        bool identify_users) {
    return Acceptor::Bind({.address = address,
                           .max_connections = most,
                           .identify_users = identify_users,
                           .any_ipv4_takes_ipv6 = true});
  }

  absl::Status StartServer() {
    grpc::ServerBuilder builder;
    Tune(builder, options_, state_.service.parts().admission.limit().streams);
    builder.RegisterAsyncGenericService(&state_.methods);
    for (const Entrance entrance : {Entrance::kMain, Entrance::kGuest, Entrance::kProbe}) {
      credentials_.push_back(CredentialsFor(entrance,
                                            entrance == Entrance::kProbe ? nullptr : options_.tls,
                                            options_.client_certificates));
      inlets_.push_back(builder.experimental().AddExternalConnectionAcceptor(
          grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
          credentials_.back()));
    }
    const TransferGuard::Options limits = {
        .max_waiting = std::max<size_t>(kMaxWaitingCalls / options_.network_threads, 512),
        .max_growth_bytes = kUploadBytes + options_.max_table_bytes,
        .admission = &state_.service.parts().admission,
        .count_connections = [this] { return main_port_->open_connections(); }};
    for (int i = 0; i < options_.network_threads; ++i) {
      threads_.push_back(std::make_unique<NetworkThread>(state_, builder.AddCompletionQueue(),
                                                         limits, options_.polls));
    }
    server_ = builder.BuildAndStart();
    for (const auto& thread : threads_) thread->Start(/*await_calls=*/server_ != nullptr);
    return server_ ? absl::OkStatus() : absl::InternalError("gRPC could not start its server");
  }

  void Serve(Acceptor& port, std::function<Entrance(const Peer&)> entrance_of) {
    port.Start([this, &port, entrance_of = std::move(entrance_of), counted = uint64_t{0}](
                   int fd, const Peer& peer) mutable {
      for (; counted < port.turned_away(); ++counted) {
        state_.service.parts().admission.CountRefusal(nullptr, Limit::kConnections);
      }
      Inlet::NewConnectionParameters connection;
      connection.fd = fd;
      inlets_[static_cast<size_t>(entrance_of(peer))]->HandleNewConnection(&connection);
    });
  }

  void AnnounceChange() {
    for (const auto& thread : threads_) thread->AnnounceChange();
  }

  void FinishCalls() {
    main_port_->Stop();
    if (probe_port_) probe_port_->Stop();
    state_.serving = false;
    state_.draining = true;
    std::future<void> shutdown = std::async(std::launch::async, [this] {
      server_->Shutdown(std::chrono::system_clock::now() + options_.shutdown_grace);
    });
    AnnounceChange();
    for (const auto& thread : threads_) thread->AwaitLastCall();
    if (shutdown.wait_for(kLastConnectionsGrace) == std::future_status::timeout) {
      grpc_server_cancel_all_calls(server_->c_server());
    }
    shutdown.wait();
  }

  const Options options_;
  DoorState state_;
  std::unique_ptr<Acceptor> main_port_;
  std::unique_ptr<Acceptor> probe_port_;
  std::vector<std::shared_ptr<grpc::ServerCredentials>> credentials_;  // By Entrance.
  std::vector<std::unique_ptr<Inlet>> inlets_;                         // By Entrance.
  std::vector<std::unique_ptr<NetworkThread>> threads_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

void GrpcDoor::ConfigureGrpc() {
  WipeTlsBuffersAfterUse();
#if GRPC_CPP_VERSION_MAJOR > 1 || GRPC_CPP_VERSION_MINOR >= 70
  // These would read the sockets on a pool of gRPC's own, at the price of a hand-off for each call.
  setenv("GRPC_EXPERIMENTS", "-event_engine_listener,-event_engine_client", /*overwrite=*/0);
#endif
}

std::string GrpcDoor::GrpcVersion() { return grpc::Version(); }

absl::StatusOr<std::unique_ptr<GrpcDoor>> GrpcDoor::Open(const Service& service, Options options) {
  auto door = std::make_unique<OpenDoor>(service, std::move(options));
  ECSM_RETURN_IF_ERROR(door->Start());
  return door;
}

}  // namespace ecsm::server
