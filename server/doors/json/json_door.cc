#include "doors/json/json_door.h"

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "doors/api/api_handler.h"
#include "doors/api/json_text.h"
#include "doors/json/proto_json.h"
#include "doors/proto/exchange.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

struct ConnectCode {
  const char* name;
  int http_status;
};

// By the number of the gRPC code.
constexpr std::array<ConnectCode, 17> kConnectCodes = {{
    {"ok", 200},
    {"canceled", 499},
    {"unknown", 500},
    {"invalid_argument", 400},
    {"deadline_exceeded", 504},
    {"not_found", 404},
    {"already_exists", 409},
    {"permission_denied", 403},
    {"resource_exhausted", 429},
    {"failed_precondition", 400},
    {"aborted", 409},
    {"out_of_range", 400},
    {"unimplemented", 501},
    {"internal", 500},
    {"unavailable", 503},
    {"data_loss", 500},
    {"unauthenticated", 401},
}};

HttpResponse ConnectError(int status, absl::StatusCode code, std::string_view message) {
  return {status, "application/json",
          absl::StrCat(R"({"code":")", kConnectCodes.at(static_cast<size_t>(code)).name,
                       R"(","message":)", JsonString(message), "}\n")};
}

std::unique_ptr<google::protobuf::Message> NewMessage(const google::protobuf::Descriptor* type) {
  return std::unique_ptr<google::protobuf::Message>(
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
}

class JsonHandler final : public ApiHandler, private Responder {
 public:
  using ApiHandler::ApiHandler;

  HttpResponse Word(int status, std::string_view cause) const override {
    using enum absl::StatusCode;
    return ConnectError(status,
                        status == 403 || status == 421   ? kPermissionDenied
                        : status == 404 || status == 501 ? kUnimplemented
                        : status == 408                  ? kDeadlineExceeded
                        : status == 413 || status == 431 ? kResourceExhausted
                                                         : kInvalidArgument,
                        cause);
  }

 private:
  std::optional<HttpResponse> Route() override {
    method_ = FindUnaryMethod(request().path);
    if (method_ == nullptr) {
      return Word(404, absl::StrCat(Excerpt(request().path),
                                    " is no unary RPC, such as /ecsm.v1.CryptoService/Sign; calls "
                                    "that stream are served only over gRPC"));
    }
    if (request().method != "POST") {
      HttpResponse refusal = Word(405, "an RPC takes POST");
      refusal.headers = {{"Allow", "POST"}};
      return refusal;
    }
    // Other types pass, since curl calls whatever it posts a form.
    const absl::string_view type = Absl(request().Header("Content-Type").value_or(""));
    if (absl::StartsWith(type, "application/proto") || absl::StartsWith(type, "application/grpc")) {
      return Word(415, "this port takes application/json; binary messages go over gRPC");
    }
    if (const std::optional<std::string_view> timeout = request().Header("Connect-Timeout-Ms")) {
      if (!absl::SimpleAtoi(Absl(*timeout), &timeout_ms_.emplace())) {
        return Word(400, "Connect-Timeout-Ms must be a number of milliseconds");
      }
    }
    return std::nullopt;
  }

  void CountRefused(Clock::time_point arrival, const absl::Status& refusal) const override {
    server::CountRefused(*method_, service(), arrival, refusal);
  }

  absl::Status Serve() override {
    if (timeout_ms_) {
      Clock::time_point& deadline = link().cancellation().deadline;
      const std::chrono::milliseconds asked(std::min<uint64_t>(*timeout_ms_, UINT32_MAX));
      deadline = std::min(deadline, call().arrival + asked);
    }
    const auto message = NewMessage(method_->descriptor->input_type());
    ECSM_RETURN_IF_ERROR(ReadJson(request().body, *message));
    exchange_ = Exchange::Make(*method_, service(), call(), *this);
    if (Pending* operation = exchange_->Start(message->SerializeAsString())) {
      RunWithOthers(*operation);
    }
    return absl::OkStatus();
  }

  HttpResponse WordRefusal(const absl::Status& status) const override {
    return ConnectError(kConnectCodes.at(status.raw_code()).http_status, status.code(),
                        Std(status.message()));
  }

  void Respond(const google::protobuf::Message& response) override {
    const auto copy = NewMessage(method_->descriptor->output_type());
    copy->CopyFrom(response);
    Send(*copy);
  }

  void Respond(std::vector<std::string> parts) override {
    const auto whole = NewMessage(method_->descriptor->output_type());
    for (const std::string& part : parts) {
      if (!whole->MergeFromString(part)) return Refuse(absl::InternalError("a result is damaged"));
    }
    Send(*whole);
  }

  void Refuse(const absl::Status& status) override { ApiHandler::Refuse(status); }

  void Send(google::protobuf::Message& response) {
    absl::StatusOr<std::string> json = WriteJson(response);
    if (!json.ok()) return Refuse(json.status());
    ApiHandler::Respond({200, "application/json", *std::move(json) + "\n"});
  }

  const UnaryMethod* method_ = nullptr;
  std::optional<uint64_t> timeout_ms_;
  std::unique_ptr<Exchange> exchange_;
};

}  // namespace

std::unique_ptr<HttpHandler> NewJsonHandler(const Service& service, HttpLink& link) {
  return std::make_unique<JsonHandler>(service, link);
}

}  // namespace ecsm::server
