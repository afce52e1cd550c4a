#include "rpc/health_listener.h"

#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>

#include <chrono>

namespace ecsm::server {

absl::Status HealthListener::Start(Address& address) {
  if (absl::Status bindable = address.CheckBindable(); !bindable.ok()) return bindable;
  const std::string wanted = address.ToString();

  // RpcServer::ConfigureGrpc gives every server the health service. Anyone may call this one, so
  // it gets only what a probe needs.
  grpc::ServerBuilder builder;
  builder.AddListeningPort(wanted, grpc::InsecureServerCredentials(), &address.port);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.SetMaxReceiveMessageSize(1 << 10);
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(8 << 20).SetMaxThreads(4));
  server_ = builder.BuildAndStart();
  return server_ ? absl::OkStatus() : absl::UnavailableError("cannot listen on " + wanted);
}

void HealthListener::ReportNotServing() {
  if (server_) server_->GetHealthCheckService()->Shutdown();
}

HealthListener::~HealthListener() {
  // No waiting: a health watch never ends by itself.
  if (server_) server_->Shutdown(std::chrono::system_clock::now());
}

}  // namespace ecsm::server
