#include "doors/aws/aws_door.h"

#include "doors/api/api_handler.h"
#include "doors/aws/kms_answers.h"
#include "doors/aws/kms_request.h"
#include "support/refusal.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

class AwsHandler final : public ApiHandler {
 public:
  using ApiHandler::ApiHandler;

  HttpResponse Word(int status, std::string_view cause) const override {
    const bool denied = status == 403 || status == 421;
    return KmsError(status,
                    denied          ? "AccessDeniedException"
                    : status == 408 ? "RequestTimeoutException"
                                    : "ValidationException",
                    cause);
  }

 private:
  class KmsOperation final : public Pending {
   public:
    explicit KmsOperation(AwsHandler& handler) : Pending(handler.call()), handler_(handler) {}

   private:
    // Each curve's algorithm uses the hash that is ecsm's default on that curve.
    absl::Status KeyFound(Curve curve) override {
      const KmsRequest& asked = handler_.asked_;
      ECSM_ASSIGN_OR_RETURN(const KmsCurve known, RequireKmsCurve(curve));
      if (handler_.action_ == KmsAction::kDeriveSharedSecret) return absl::OkStatus();
      if (asked.algorithm != known.algorithm) return WrongKmsAlgorithm(asked, known);
      if (curve != Curve::kEd25519 || !asked.is_digest) return absl::OkStatus();
      return BadField("MessageType", "must be RAW with ED25519_SHA_512");
    }

    void Finished(const Outcome& outcome) override {
      const Answer* answer = std::get_if<Answer>(&outcome);
      if (answer == nullptr) return handler_.Refuse(std::get<absl::Status>(outcome));
      handler_.Respond(KmsOperationAnswer(handler_.asked_, *answer));
    }

    AwsHandler& handler_;
  };

  std::optional<HttpResponse> Route() override {
    if (request().method != "POST") return Word(405, "AWS KMS takes POST");
    const absl::StatusOr<KmsAction> action = ReadKmsAction(*request().Header("X-Amz-Target"));
    if (!action.ok()) return KmsError(action.status());
    action_ = *action;
    return std::nullopt;
  }

  // The SigV4 signature is not read: checking it would need the policy to hold secrets.
  std::optional<std::string_view> Token() const override {
    return TokenHeader("X-Amz-Security-Token");
  }

  std::optional<Operation> OperationAsked() const {
    if (action_ == KmsAction::kSign) return Operation::kSign;
    if (action_ == KmsAction::kVerify) return Operation::kVerify;
    if (action_ == KmsAction::kDeriveSharedSecret) return Operation::kEcdh;
    return std::nullopt;
  }

  void CountRefused(Clock::time_point arrival, const absl::Status& refusal) const override {
    if (OperationAsked()) service().CountRefused(OperationAsked(), arrival, refusal);
  }

  HttpResponse WordRefusal(const absl::Status& status) const override { return KmsError(status); }

  absl::Status Serve() override {
    ECSM_RETURN_IF_ERROR(Admit(OperationAsked() ? 1 : 0));
    ECSM_ASSIGN_OR_RETURN(asked_, ReadKmsRequest(action_, request().body));
    if (OperationAsked()) {
      operation_.emplace(*this).request = Translated();
      RunWithOthers(*operation_);
    } else if (asked_.key) {
      AnswerAboutKey();
    } else {
      AnswerWithList();
    }
    return absl::OkStatus();
  }

  Request Translated() const {
    const KeyRef key{asked_.key->name, asked_.key->version};
    if (action_ == KmsAction::kDeriveSharedSecret) {
      return EcdhRequest{key, {.form = SentKey::Form::kDer, .bytes = asked_.public_key}};
    }
    using enum SignatureInput::Form;
    const SignatureInput input{asked_.is_digest ? kDigest : kMessage, asked_.message};
    if (action_ == KmsAction::kSign) return SignRequest{key, input};
    return VerifyRequest{
        .key = key, .input = input, .signature = asked_.signature, .primary_only = true};
  }

  void AnswerAboutKey() {
    service().keys().GetKey(
        call().caller, asked_.key->name, Wanted(), [this](const absl::StatusOr<SharedKey>& key) {
          if (!key.ok()) return Refuse(key.status());
          absl::StatusOr<std::string> json = KmsKeyAnswer(action_, asked_.key->version, **key);
          json.ok() ? Respond(KmsSuccess(*std::move(json))) : Refuse(json.status());
        });
  }

  void AnswerWithList() {
    service().keys().ListKeys(call().caller, {"", asked_.limit, asked_.marker.page_token}, Wanted(),
                              [this](const absl::StatusOr<KeyPage>& page) {
                                if (!page.ok()) return Refuse(page.status());
                                Respond(KmsSuccess(KmsListAnswer(action_, asked_, *page)));
                              });
  }

  KmsAction action_ = KmsAction::kListKeys;
  KmsRequest asked_;
  std::optional<KmsOperation> operation_;
};

}  // namespace

std::unique_ptr<HttpHandler> NewAwsHandler(const Service& service, HttpLink& link) {
  return std::make_unique<AwsHandler>(service, link);
}

}  // namespace ecsm::server
