// The table of unary RPCs, and those of them that are one operation or none.
#include "doors/proto/exchange.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "doors/proto/exchanges.h"
#include "doors/proto/operations.h"
#include "doors/proto/wire.h"
#include "ecsm/v1/key_service.pb.h"
#include "support/text.h"

namespace ecsm::server {
namespace {

class OperationExchange final : public Exchange, public Pending {
 public:
  OperationExchange(Operation operation, const Service& service, Call& call, Responder& responder)
      : Pending(call),
        operation_(operation),
        service_(service),
        call_(call),
        responder_(responder) {}

  Pending* Start(std::string_view bytes) override {
    absl::Status status =
        service_.Admit(call_, {.operations = 1, .bytes = std::ssize(bytes) + kBytesPerCall});
    if (status.ok()) status = Parse(bytes, RequestMessage(), "request");
    if (!status.ok()) {
      service_.CountRefused(operation_, call_.arrival, status);
      responder_.Refuse(status);
      return nullptr;
    }
    request = FromMessage(asked_);
    return this;
  }

 private:
  void Finished(const Outcome& outcome) override {
    call_.room.ReleaseOperations();
    if (const auto* error = std::get_if<absl::Status>(&outcome)) return responder_.Refuse(*error);
    WriteResult(request, outcome, result_);
    responder_.Respond(ResponseMessage());
  }

  google::protobuf::Message& RequestMessage() {
    if (operation_ == Operation::kSign) return *asked_.mutable_sign();
    if (operation_ == Operation::kVerify) return *asked_.mutable_verify();
    if (operation_ == Operation::kEcdh) return *asked_.mutable_ecdh();
    return *asked_.mutable_generate_key();
  }

  const google::protobuf::Message& ResponseMessage() const {
    if (operation_ == Operation::kSign) return result_.sign();
    if (operation_ == Operation::kVerify) return result_.verify();
    if (operation_ == Operation::kEcdh) return result_.ecdh();
    return result_.generate_key();
  }

  const Operation operation_;
  const Service& service_;
  Call& call_;
  Responder& responder_;
  InlineArena<1024> arena_;
  v1::Operation& asked_ = arena_.Make<v1::Operation>();
  v1::Result& result_ = arena_.Make<v1::Result>();
};

class CapabilitiesExchange final : public Exchange {
 public:
  CapabilitiesExchange(const Service& service, Call& call, Responder& responder)
      : service_(service), call_(call), responder_(responder) {}

  Pending* Start(std::string_view /*request*/) override {
    if (const absl::Status room = service_.Admit(call_, {.bytes = kBytesPerCall}); !room.ok()) {
      responder_.Refuse(room);
    } else {
      responder_.Respond(Describe(service_.capabilities(), service_.workers()));
    }
    return nullptr;
  }

 private:
  const Service& service_;
  Call& call_;
  Responder& responder_;
};

absl::flat_hash_map<std::string, UnaryMethod> AllUnaryMethods() {
  using enum UnaryMethod::Type;
  absl::flat_hash_map<std::string, UnaryMethod> by_path;
  const auto add = [&by_path](const google::protobuf::Descriptor* of_its_file,
                              std::string_view name, UnaryMethod method) {
    const google::protobuf::ServiceDescriptor* service = of_its_file->file()->service(0);
    // NOLINTNEXTLINE(performance-string-view-conversions): Debian's protobuf takes only a string.
    method.descriptor = service->FindMethodByName(std::string(name));
    by_path.emplace(absl::StrCat("/", service->full_name(), "/", Absl(name)), method);
  };
  const auto* crypto = v1::Operation::descriptor();
  add(crypto, "GenerateKey", {nullptr, kOperation, Operation::kGenerateKey});
  add(crypto, "Ecdh", {nullptr, kOperation, Operation::kEcdh});
  add(crypto, "Sign", {nullptr, kOperation, Operation::kSign});
  add(crypto, "Verify", {nullptr, kOperation, Operation::kVerify});
  add(crypto, "Batch", {nullptr, kBatch});
  add(crypto, "GetCapabilities", {nullptr, kCapabilities});
  for (const KeyMethod& method : KeyMethods()) {
    add(v1::Key::descriptor(), method.name, {nullptr, kKeys, std::nullopt, &method});
  }
  return by_path;
}

}  // namespace

const UnaryMethod* FindUnaryMethod(std::string_view path) {
  static const auto methods = AllUnaryMethods();
  const auto found = methods.find(Absl(path));
  return found == methods.end() ? nullptr : &found->second;
}

std::unique_ptr<Exchange> Exchange::Make(const UnaryMethod& method, const Service& service,
                                         Call& call, Responder& responder) {
  switch (method.type) {
    case UnaryMethod::Type::kOperation:
      return std::make_unique<OperationExchange>(*method.operation, service, call, responder);
    case UnaryMethod::Type::kBatch:
      return MakeBatchExchange(service, call, responder);
    case UnaryMethod::Type::kCapabilities:
      return std::make_unique<CapabilitiesExchange>(service, call, responder);
    case UnaryMethod::Type::kKeys:
      break;
  }
  return MakeKeyExchange(*method.key_method, service, call, responder);
}

void CountRefused(const UnaryMethod& method, const Service& service, Clock::time_point arrival,
                  const absl::Status& refusal) {
  if (method.operation || method.type == UnaryMethod::Type::kBatch) {
    service.CountRefused(method.operation, arrival, refusal);
  }
}

}  // namespace ecsm::server
