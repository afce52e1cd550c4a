// A call of KeyService. It counts as no operation, so that calls stuck behind a slow store leave
// room for signing, and it is interactive, so that a key can be disabled while batches fill the
// queue.
#include "doors/proto/exchanges.h"
#include "doors/proto/wire.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

// A request up to this size needs no part of the queue's share for the store, so a key can be
// disabled while that is full. KeyAdmin bounds how many such requests wait.
constexpr int64_t kSmallRequestBytes = 1024;
// Only a page of a listing or a key's usage is larger. It needs room until its caller has taken it,
// and may be refused, since nothing has changed.
constexpr int64_t kLargestKeyBytes = (116 << 10) + kMaxCertificateBytes;
constexpr int kMaxKeyFields = 256;  // A label takes three.

class KeyExchange final : public Exchange {
 public:
  KeyExchange(const KeyMethod& method, const Service& service, Call& call, Responder& responder)
      : method_(method), service_(service), call_(call), responder_(responder) {}

  Pending* Start(std::string_view bytes) override {
    if (const absl::Status accepted = Accept(bytes); !accepted.ok()) {
      responder_.Refuse(accepted);
    } else {
      method_.start(
          service_.keys(), call_.caller, *request_, [this] { return call_.Wanted(); },
          [this](const Response& response) { Answer(response); });
    }
    return nullptr;
  }

 private:
  using Response = absl::StatusOr<std::unique_ptr<google::protobuf::Message>>;

  absl::Status Accept(std::string_view bytes) {
    ECSM_RETURN_IF_ERROR(service_.Reauthenticate(call_.caller, Clock::now()));
    ECSM_RETURN_IF_ERROR(service_.Admit(call_, {.bytes = std::ssize(bytes)}));
    request_.reset(method_.prototype->New());
    ECSM_RETURN_IF_ERROR(Parse(bytes, *request_, "request", kMaxKeyFields));
    if (std::ssize(bytes) <= kSmallRequestBytes) return absl::OkStatus();
    ECSM_RETURN_IF_ERROR(call_.room.Park());
    parked_ = true;
    return absl::OkStatus();
  }

  void Answer(const Response& response) {
    if (parked_) call_.room.Unpark();
    if (!response.ok()) return responder_.Refuse(response.status());
    const auto size = static_cast<int64_t>((*response)->ByteSizeLong());
    if (size > kLargestKeyBytes) {
      const absl::Status room = call_.room.Add({.bytes = size}, call_.priority);
      if (!room.ok()) return responder_.Refuse(room);
    }
    responder_.Respond(**response);
  }

  const KeyMethod& method_;
  const Service& service_;
  Call& call_;
  Responder& responder_;
  std::unique_ptr<google::protobuf::Message> request_;
  bool parked_ = false;
};

}  // namespace

std::unique_ptr<Exchange> MakeKeyExchange(const KeyMethod& method, const Service& service,
                                          Call& call, Responder& responder) {
  return std::make_unique<KeyExchange>(method, service, call, responder);
}

}  // namespace ecsm::server
