// gRPC's health service. The library's own uses the callback API, whose threads take turns with
// ours at reading every socket, and so add a hand-off to most calls.
#include <optional>

#include "doors/grpc/handlers.h"
#include "doors/grpc/network_thread.h"
#include "grpc/health/v1/health.pb.h"

namespace ecsm::server {
namespace {

using HealthResponse = grpc::health::v1::HealthCheckResponse;

// SERVING for as long as the door answers. A restart cures no lost store or master key, and would
// destroy the last copy of a lost one, so this is what a supervisor should ask for.
constexpr std::string_view kLiveness = "liveness";

HealthResponse::ServingStatus HealthOf(std::string_view service, const DoorState& door) {
  if (service == kLiveness) return HealthResponse::SERVING;
  if (!service.empty() && service != "ecsm.v1.CryptoService" && service != "ecsm.v1.KeyService") {
    return HealthResponse::SERVICE_UNKNOWN;
  }
  return door.serving ? HealthResponse::SERVING : HealthResponse::NOT_SERVING;
}

grpc::Slice Report(HealthResponse::ServingStatus status) {
  HealthResponse response;
  response.set_status(status);
  return Serialize(response);
}

class HealthHandler final : public RpcHandler {
 public:
  HealthHandler(Rpc& rpc, bool watch) : RpcHandler(rpc), watch_(watch) {}

 private:
  void Begin() override {
    const absl::Status admitted = rpc_.AdmitWithoutCredential();
    admitted.ok() ? rpc_.Read() : rpc_.Finish(admitted);
  }

  void OnRead(bool ok) override {
    const absl::Status read = ok ? ReadOpenRequest(rpc_, request_) : NoRequest();
    if (!read.ok()) return rpc_.Finish(read);
    if (watch_) {
      rpc_.MakeLasting();
      return OnChange();
    }
    const auto status = HealthOf(request_.service(), rpc_.thread().door());
    if (status == HealthResponse::SERVICE_UNKNOWN) {
      return rpc_.Finish(absl::NotFoundError("service: not served here"));
    }
    const grpc::Slice response = Report(status);
    rpc_.Respond({&response, 1});
  }

  void OnWritten(bool /*ok*/) override {
    busy_ = false;
    OnChange();
  }

  // A watch hears of every change, and only then ends.
  void OnChange() override {
    if (busy_) return;
    const DoorState& door = rpc_.thread().door();
    const bool ends = rpc_.cancellation().cancelled || door.draining;
    const auto status = HealthOf(request_.service(), door);
    busy_ = ends || status != reported_;
    if (status != reported_) {
      reported_ = status;
      rpc_.Write(Report(status), /*more_follow=*/false);
    } else if (ends) {
      rpc_.Finish(ShuttingDown());
    }
  }

  const bool watch_;
  grpc::health::v1::HealthCheckRequest request_;
  std::optional<HealthResponse::ServingStatus> reported_;
  bool busy_ = false;  // It is writing, or has finished.
};

}  // namespace

std::unique_ptr<RpcHandler> MakeHealthHandler(Rpc& rpc, bool watch) {
  return std::make_unique<HealthHandler>(rpc, watch);
}

}  // namespace ecsm::server
