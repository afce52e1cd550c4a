#include "ecsmd/doors.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "doors/jwks/jwks.h"
#include "ecsmd/http_api.h"
#include "support/acceptor.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr absl::Duration kHealthInterval = absl::Milliseconds(250);
// For files, the store and the other listeners; or half of all, if that is less.
constexpr size_t kReservedDescriptors = 3072;

size_t HttpApiConnections(const Flags& flags) {
  constexpr size_t kMost = 4096;
  return flags.http_listen ? std::min(kMost, RaiseDescriptorLimit() / 4) : 0;
}

size_t ConnectionsPossible(const Flags& flags) {
  const size_t wanted = flags.max_connections;
  const size_t descriptors = RaiseDescriptorLimit();
  const size_t possible =
      descriptors - std::min(descriptors / 2, kReservedDescriptors) - HttpApiConnections(flags);
  if (possible >= wanted) return wanted;
  spdlog::warn("a process may open only {} files here, so --max_connections is {}", descriptors,
               possible);
  return possible;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Doors>> Doors::Open(const Flags& flags, const Service& service,
                                                   const AccessFiles& files, int network_threads) {
  std::unique_ptr<Doors> doors(new Doors(flags, service, files));
  ECSM_RETURN_IF_ERROR(doors->OpenPages());
  ECSM_RETURN_IF_ERROR(doors->OpenHttpApi(network_threads));
  ECSM_RETURN_IF_ERROR(doors->OpenGrpc(network_threads));
  doors->CheckHealth();
  doors->health_checker_.emplace(kHealthInterval, [self = doors.get()] { self->CheckHealth(); });
  return doors;
}

// So that the grace of HTTP runs beside that of gRPC.
Doors::~Doors() {
  if (api_listener_) api_listener_->Drain();
}

absl::Status Doors::OpenPages() {
  const Service::Parts& parts = service_.parts();
  parts.metrics.Include(http_metrics_);
  metrics_pages_.Add({.path = "/metrics", .slowly = [&parts](std::string_view) {
                        return HttpResponse{200, "text/plain; version=0.0.4; charset=utf-8",
                                            parts.metrics.Render()};
                      }});
  metrics_pages_.Add({.path = "/healthz", .at_once = [this](std::string_view) {
                        return serving_ ? HttpResponse{.body = "SERVING\n"}
                                        : HttpResponse{.status = 503, .body = "NOT_SERVING\n"};
                      }});
  if (flags_.access.insecure || flags_.metrics_listen.IsLoopback()) {
    metrics_pages_.Add(JwksPage(parts.keyring));
  }
  ECSM_ASSIGN_OR_RETURN(metrics_listener_,
                        HttpServer::Start({.name = "metrics", .address = flags_.metrics_listen},
                                          metrics_pages_.Router(), http_metrics_));
  if (!flags_.jwks_listen) return absl::OkStatus();
  jwks_pages_.Add(JwksPage(parts.keyring));
  ECSM_ASSIGN_OR_RETURN(
      jwks_listener_,
      HttpServer::Start({.name = "jwks", .address = *flags_.jwks_listen, .tls = files_.tls()},
                        jwks_pages_.Router(), http_metrics_));
  return absl::OkStatus();
}

absl::Status Doors::OpenHttpApi(int network_threads) {
  if (!flags_.http_listen) return absl::OkStatus();
  const HttpServer::Options options = {
      .name = "api",
      .address = *flags_.http_listen,
      .tls = files_.tls(),
      .client_certificates = flags_.access.client_certificates,
      .identify_users = service_.AsksForOwner(),
      .threads = network_threads,
      .max_connections = HttpApiConnections(flags_),
      .max_body_bytes = kMaxRequestBytes,
      .max_transfer_bytes = 2 * static_cast<size_t>(flags_.max_queue.bytes),
      .shutdown_grace = flags_.shutdown_grace};
  HttpRouter router = HttpApiRouter(service_, [this] { return serving_.load(); });
  ECSM_ASSIGN_OR_RETURN(api_listener_,
                        HttpServer::Start(options, std::move(router), http_metrics_));
  return absl::OkStatus();
}

absl::Status Doors::OpenGrpc(int network_threads) {
  const GrpcDoor::Options options = {.address = flags_.listen,
                                     .probe_address = flags_.health_listen,
                                     .tls = files_.tls(),
                                     .client_certificates = flags_.access.client_certificates,
                                     .network_threads = network_threads,
                                     .polls = flags_.dedicated_cores,
                                     .max_connections = ConnectionsPossible(flags_),
                                     .max_table_bytes = flags_.max_table_bytes,
                                     .max_connection_age = flags_.max_connection_age,
                                     .max_connection_idle = flags_.max_connection_idle,
                                     .shutdown_grace = flags_.shutdown_grace};
  ECSM_ASSIGN_OR_RETURN(grpc_, GrpcDoor::Open(service_, options));
  return absl::OkStatus();
}

void Doors::CheckHealth() {
  health_.Report(service_.parts().keyring.Health());
  serving_ = health_.ok();
  grpc_->SetServing(serving_);
}

void Doors::BeginStopping() {
  health_checker_.reset();
  serving_ = false;
  grpc_->SetServing(false);
}

void Doors::Announce() const {
  const AccessFlags& access = flags_.access;
  if (service_.AsksForOwner()) {
    spdlog::info("there is no --policy_file: only this user and root can use stored keys");
  } else if (files_.policy() == nullptr) {
    spdlog::warn("there is no --policy_file: {} can use every key",
                 access.authenticates() ? "any client with a trusted certificate"
                                        : "anyone who can reach this port");
  } else if (files_.policy()->current()->uses_certificates() && access.tls_client_ca_file.empty()) {
    spdlog::warn("the policy's certificates have no effect without --tls_client_ca_file");
  }
  const bool api_is_local = !flags_.http_listen || flags_.http_listen->IsLoopback();
  if (!access.tls() && !(flags_.listen.IsLoopback() && api_is_local)) {
    spdlog::warn("there is no TLS: tokens, keys and shared secrets cross the network in the clear");
  }
  if (api_listener_) spdlog::info("HTTP API on {}", api_listener_->Url());
  if (jwks_listener_) {
    spdlog::info("published keys on {}/v1/keys/NAME/jwks.json", jwks_listener_->Url());
  }
  if (const std::optional<Address> probes = grpc_->probe_address()) {
    spdlog::info("health probes on {}", probes->ToString());
  }
  spdlog::info("metrics on {}/metrics", metrics_listener_->Url());
  spdlog::info("listening on {}", grpc_->address().ToString());
}

}  // namespace ecsm::server
