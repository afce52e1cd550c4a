#include "doors/grpc/handlers.h"

#include "absl/cleanup/cleanup.h"
#include "doors/proto/wire.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

class UnknownMethodHandler final : public RpcHandler {
 public:
  using RpcHandler::RpcHandler;

 private:
  void Begin() override {
    rpc_.Finish(absl::UnimplementedError(rpc_.connection().entrance == Entrance::kProbe
                                             ? "this port serves only grpc.health.v1.Health"
                                             : "this server has no such method"));
  }
};

}  // namespace

std::unique_ptr<RpcHandler> HandlerFor(std::string_view path, Rpc& rpc) {
  if (rpc.connection().entrance != Entrance::kProbe) {
    if (const UnaryMethod* method = FindUnaryMethod(path)) return MakeUnaryHandler(rpc, *method);
    if (path == "/ecsm.v1.CryptoService/Stream") return MakeStreamHandler(rpc);
    if (path == "/ecsm.v1.CryptoService/SignLarge") return MakeSignLargeHandler(rpc);
    if (path == "/ecsm.v1.CryptoService/VerifyLarge") return MakeVerifyLargeHandler(rpc);
    if (path == "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo" ||
        path == "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo") {
      return MakeReflectionHandler(rpc);
    }
  }
  if (path == "/grpc.health.v1.Health/Check") return MakeHealthHandler(rpc, /*watch=*/false);
  if (path == "/grpc.health.v1.Health/Watch") return MakeHealthHandler(rpc, /*watch=*/true);
  return std::make_unique<UnknownMethodHandler>(rpc);
}

absl::Status ReadOpenRequest(Rpc& rpc, google::protobuf::Message& request) {
  const absl::Cleanup clear = [&rpc] { rpc.incoming().Clear(); };
  const absl::StatusOr<std::string_view> bytes = rpc.incoming().Unpack(kMaxOpenRequestBytes);
  if (absl::IsResourceExhausted(bytes.status())) {
    rpc.service().parts().admission.CountRefusal(nullptr, Limit::kBytes);
  }
  return bytes.ok() ? Parse(*bytes, request, "request") : bytes.status();
}

}  // namespace ecsm::server
