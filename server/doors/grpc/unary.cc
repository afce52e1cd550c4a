// Every unary method of both services. A caller is known before any of its request is read.
#include <vector>

#include "doors/grpc/handlers.h"
#include "doors/grpc/network_thread.h"

namespace ecsm::server {
namespace {

class UnaryHandler final : public RpcHandler, Responder, Task {
 public:
  UnaryHandler(Rpc& rpc, const UnaryMethod& method) : RpcHandler(rpc), method_(method) {}

 private:
  void Begin() override { rpc_.Authenticate(); }

  void OnAuthenticated(const absl::Status& known) override {
    known.ok() ? rpc_.Read() : RefuseUnread(known);
  }

  void OnRead(bool ok) override {
    if (!ok) return RefuseUnread(NoRequest());
    Incoming& incoming = rpc_.incoming();
    if (const auto bytes = incoming.UnpackIfQuick()) {
      if (Pending* operation = Start(*bytes)) rpc_.thread().Gather(*operation);
      return incoming.Clear();
    }
    const absl::Status room = rpc_.service().Admit(
        rpc_.call(), {.bytes = static_cast<int64_t>(incoming.size()) + kBytesPerCall});
    if (room.ok()) return rpc_.service().Queue(rpc_.call(), *this);
    incoming.Clear();
    RefuseUnread(room);
  }

  // Unpacks a large request on a worker, in its caller's time.
  void Run() override {
    Incoming incoming = std::move(rpc_.incoming());  // This handler may be gone before it is.
    if (!rpc_.call().Wanted()) return RefuseUnread(absl::CancelledError("the call has ended"));
    const Service& service = rpc_.service();
    if (Pending* operation = Start(incoming.Unpack(kMaxRequestBytes))) {
      service.Queue({&operation, 1});
    }
  }

  Pending* Start(const absl::StatusOr<std::string_view>& request) {
    if (!request.ok()) {
      RefuseUnread(request.status());
      return nullptr;
    }
    exchange_ = Exchange::Make(method_, rpc_.service(), rpc_.call(), *this);
    return exchange_->Start(*request);
  }

  void RefuseUnread(const absl::Status& status) {
    CountRefused(method_, rpc_.service(), rpc_.arrival(), status);
    rpc_.Refuse(status);
  }

  void Respond(const google::protobuf::Message& response) override {
    const grpc::Slice bytes = Serialize(response);
    rpc_.Respond({&bytes, 1});
  }

  void Respond(std::vector<std::string> parts) override {
    std::vector<grpc::Slice> slices;
    slices.reserve(parts.size());
    for (std::string& part : parts) slices.push_back(ToSlice(std::move(part)));
    rpc_.Respond(slices);
  }

  void Refuse(const absl::Status& status) override { rpc_.Refuse(status); }

  const UnaryMethod& method_;
  std::unique_ptr<Exchange> exchange_;
};

}  // namespace

std::unique_ptr<RpcHandler> MakeUnaryHandler(Rpc& rpc, const UnaryMethod& method) {
  return std::make_unique<UnaryHandler>(rpc, method);
}

}  // namespace ecsm::server
