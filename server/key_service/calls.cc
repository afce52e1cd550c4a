#include "key_service/calls.h"

#include <google/protobuf/descriptor.h>

#include <array>

#include "doors/grpc/wire.h"
#include "service/sent_key.h"
#include "support/status_macros.h"

namespace ecsm::server {

struct KeyMethod {
  const char* name;
  bool changes;
  absl::StatusOr<grpc::Slice> (*run)(const KeyHandlers&, const Caller&, std::string_view);

  // gRPC numbers a service's methods as the .proto file orders them.
  int index() const {
    return v1::Key::descriptor()
        ->file()
        ->FindServiceByName("KeyService")
        ->FindMethodByName(name)
        ->index();
  }
};

namespace {

constexpr int kReadThreads = 2;
constexpr int kChangeThreads = 1;  // The store takes one writer at a time.
constexpr size_t kMaxWaitingKeyCalls = 1024;
// A request up to this size needs no part of the queue's share for the store, so a key can be
// disabled while that is full. kMaxWaitingKeyCalls bounds what such requests hold.
constexpr int64_t kSmallRequestBytes = 1024;

template <typename Request, typename Response>
absl::StatusOr<grpc::Slice> Invoke(
    absl::Status (KeyHandlers::*handler)(const Caller&, const Request&, Response&) const,
    const KeyHandlers& handlers, const Caller& who, std::string_view bytes) {
  Request request;
  Response response;
  absl::Status status = Parse(bytes, request, "request");
  if (status.ok()) status = (handlers.*handler)(who, request, response);
  if constexpr (std::is_same_v<Request, v1::ImportKeyRequest>) {
    WipeKey(*request.mutable_private_key());
  }
  if (!status.ok()) return status;
  return Serialize(response);
}

template <auto kHandler>
absl::StatusOr<grpc::Slice> Run(const KeyHandlers& handlers, const Caller& who,
                                std::string_view bytes) {
  return Invoke(kHandler, handlers, who, bytes);
}

constexpr auto kKeyMethods = std::to_array<KeyMethod>({
    {"CreateKey", true, Run<&KeyHandlers::CreateKey>},
    {"ImportKey", true, Run<&KeyHandlers::ImportKey>},
    {"GetKey", false, Run<&KeyHandlers::GetKey>},
    {"ListKeys", false, Run<&KeyHandlers::ListKeys>},
    {"RotateKey", true, Run<&KeyHandlers::RotateKey>},
    {"PromoteKey", true, Run<&KeyHandlers::PromoteKey>},
    {"DisableKey", true, Run<&KeyHandlers::DisableKey>},
    {"EnableKey", true, Run<&KeyHandlers::EnableKey>},
    {"DeleteKey", true, Run<&KeyHandlers::DeleteKey>},
    {"PublishKey", true, Run<&KeyHandlers::PublishKey>},
    {"UnpublishKey", true, Run<&KeyHandlers::UnpublishKey>},
});

}  // namespace

class KeyCalls::KeyCall final : public Call {
 public:
  KeyCall(Listener& listener, KeyCalls& service, const KeyMethod& method)
      : Call(listener), service_(service), method_(method) {
    grpc::ServerCompletionQueue* queue = listener.queue.get();
    service.RequestAsyncUnary(method.index(), &context_, &request_, &responder_, queue, queue,
                              requested_tag());
  }

 private:
  void ListenAgain() override { new KeyCall(listener_, service_, method_); }

  void Begin() override {
    if (const absl::Status queued = Queue(); !queued.ok()) Answer(queued);
  }

  absl::Status Queue() {
    ECSM_ASSIGN_OR_RETURN(Caller who, service_.gate_.Identify(context_));
    // Interactive, so that a key can be disabled while batches fill the queue. It counts as no
    // operation, so that calls stuck behind a slow store leave room for signing.
    const auto bytes = static_cast<int64_t>(request_.Length());
    ECSM_ASSIGN_OR_RETURN(
        ticket_, services().admission.Admit(who.account(), {0, bytes}, Priority::kInteractive));
    if (bytes > kSmallRequestBytes) {
      ECSM_RETURN_IF_ERROR(ticket_.Park());
      parked_ = true;
    }
    Account& account = who.account();
    TaskQueue& queue = method_.changes ? service_.changes_ : service_.reads_;
    if (queue.Post([this, who = std::move(who)] { Answer(Handle(who)); })) return absl::OkStatus();
    return services().admission.RefuseToWaitForStore(account);
  }

  absl::StatusOr<grpc::Slice> Handle(const Caller& who) {
    if (cancellation_.ReasonToDrop(Clock::now())) {
      return absl::DeadlineExceededError("the call ended while it waited for the key store");
    }
    absl::StatusOr<grpc::Slice> response =
        method_.run(service_.handlers_, who, View(Flatten(request_)));
    if (method_.changes) service_.before_answer_();
    return response;
  }

  void Answer(const absl::StatusOr<grpc::Slice>& response) {
    if (parked_) ticket_.Unpark();
    if (response.ok()) {
      responder_.Finish(grpc::ByteBuffer(&*response, 1), grpc::Status::OK, finished_tag());
    } else {
      responder_.FinishWithError(ToGrpc(response.status()), finished_tag());
    }
  }

  KeyCalls& service_;
  const KeyMethod& method_;
  grpc::ByteBuffer request_;
  grpc::ServerAsyncResponseWriter<grpc::ByteBuffer> responder_{&context_};
  Room ticket_;
  bool parked_ = false;
};

KeyCalls::KeyCalls(const KeyGate& gate, KeyHandlers handlers, std::function<void()> before_answer)
    : gate_(gate),
      handlers_(handlers),
      before_answer_(std::move(before_answer)),
      reads_(kReadThreads, kMaxWaitingKeyCalls),
      changes_(kChangeThreads, kMaxWaitingKeyCalls) {
  for (const KeyMethod& method : kKeyMethods) MarkMethodRaw(method.index());
}

void KeyCalls::Listen(Listener& listener) {
  for (const KeyMethod& method : kKeyMethods) new KeyCall(listener, *this, method);
}

}  // namespace ecsm::server
