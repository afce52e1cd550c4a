// GenerateKey, Ecdh, Sign and Verify, and GetCapabilities.
#include <array>
#include <optional>

#include "doors/grpc/call.h"
#include "doors/grpc/wire.h"

namespace ecsm::server {
namespace {

class SingleCall final : public UnaryCall {
 public:
  SingleCall(Listener& listener, Operation operation) : UnaryCall(listener), operation_(operation) {
    static constexpr std::array<Method, kAllOperations.size()> kMethods = {
        &RawCryptoService::RequestGenerateKey, &RawCryptoService::RequestEcdh,
        &RawCryptoService::RequestSign, &RawCryptoService::RequestVerify};
    Listen(kMethods[static_cast<size_t>(operation)]);
  }

 private:
  class OnlyItem final : public Item {
   public:
    explicit OnlyItem(SingleCall& call)
        : Item(call.origin_, call.asked_, call.result_), call_(call) {}

   private:
    void Finished() override { call_.Answer(); }
    SingleCall& call_;
  };

  void ListenAgain() override { ListenForSingle(listener_, operation_); }

  void Begin() override {
    google::protobuf::Message& request = Request();
    absl::Status status = Authenticate();
    if (status.ok()) status = TakeRoom(1, request_.Length());
    if (status.ok()) status = Parse(View(Flatten(request_)), request, "request");
    request_.Clear();
    Item& item = item_.emplace(*this);
    if (!status.ok()) return item.Fail(status);
    if (item.Prepare()) services().scheduler.RunOrSubmit(item);
  }

  void Answer() {
    if (result_.has_error()) {
      const v1::Error& error = result_.error();
      return Refuse({static_cast<absl::StatusCode>(error.code()), error.message()});
    }
    const grpc::Slice response = Serialize(Response());
    WipeSecrets(result_);
    Respond({&response, 1});
  }

  google::protobuf::Message& Request() {
    if (operation_ == Operation::kSign) return *asked_.mutable_sign();
    if (operation_ == Operation::kVerify) return *asked_.mutable_verify();
    if (operation_ == Operation::kEcdh) return *asked_.mutable_ecdh();
    return *asked_.mutable_generate_key();
  }

  const google::protobuf::MessageLite& Response() const {
    if (result_.has_sign()) return result_.sign();
    if (result_.has_verify()) return result_.verify();
    if (result_.has_ecdh()) return result_.ecdh();
    return result_.generate_key();
  }

  const Operation operation_;
  InlineArena<1024> arena_;
  v1::Operation& asked_ = arena_.Make<v1::Operation>();
  v1::Result& result_ = arena_.Make<v1::Result>();
  std::optional<OnlyItem> item_;
};

class CapabilitiesCall final : public UnaryCall {
 public:
  explicit CapabilitiesCall(Listener& listener) : UnaryCall(listener) {
    Listen(&RawCryptoService::RequestGetCapabilities);
  }

 private:
  void ListenAgain() override { ListenForCapabilities(listener_); }

  void Begin() override {
    request_.Clear();
    if (const absl::Status known = Authenticate(); !known.ok()) return Refuse(known);
    const grpc::Slice response =
        Serialize(Describe(services().capabilities, services().scheduler.workers()));
    Respond({&response, 1});
  }
};

}  // namespace

void ListenForSingle(Listener& listener, Operation operation) {
  new SingleCall(listener, operation);
}

void ListenForCapabilities(Listener& listener) { new CapabilitiesCall(listener); }

}  // namespace ecsm::server
