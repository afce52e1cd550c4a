#include "doors/vault/vault_door.h"

#include "doors/api/api_handler.h"
#include "doors/vault/transit_answers.h"
#include "doors/vault/transit_request.h"
#include "doors/vault/transit_signing.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr uint32_t kListPageSize = 1000;

class VaultHandler final : public ApiHandler {
 public:
  VaultHandler(const Service& service, const std::function<bool()>& serving, HttpLink& link)
      : ApiHandler(service, link), serving_(serving) {}

  HttpResponse Word(int status, std::string_view cause) const override {
    return VaultError(status, cause);
  }

 private:
  std::optional<HttpResponse> Route() override {
    absl::StatusOr<VaultRoute> route = ReadVaultRoute(request());
    if (!route.ok()) {
      const absl::Status& fault = route.status();
      return Word(absl::IsNotFound(fault)     ? 404
                  : absl::IsOutOfRange(fault) ? 405
                                              : 400,
                  Std(fault.message()));
    }
    route_ = *std::move(route);
    if (route_.action == VaultAction::kHealth) return Health();
    if (route_.action == VaultAction::kSealStatus) return VaultSealStatus(serving_());
    if (route_.action == VaultAction::kInitStatus) return VaultInitStatus();
    if (route_.action == VaultAction::kLeader) return VaultLeader();
    if (request().Header("X-Vault-Wrap-TTL")) return Word(400, "response wrapping is not offered");
    return std::nullopt;
  }

  HttpResponse Health() const {
    const bool serving = serving_();
    const absl::StatusOr<int> status = ReadHealthStatus(request(), serving);
    return status.ok() ? VaultHealth(*status, serving) : VaultError(status.status());
  }

  std::optional<std::string_view> Token() const override {
    // Some clients send the header empty when they have no token.
    if (request().Header("X-Vault-Token").value_or("").empty()) return ApiHandler::Token();
    return TokenHeader("X-Vault-Token");
  }

  std::optional<Operation> OperationAsked() const {
    if (route_.action == VaultAction::kSign) return Operation::kSign;
    if (route_.action == VaultAction::kVerify) return Operation::kVerify;
    return std::nullopt;
  }

  void CountRefused(Clock::time_point arrival, const absl::Status& refusal) const override {
    if (OperationAsked()) service().CountRefused(OperationAsked(), arrival, refusal, operations_);
  }

  HttpResponse WordRefusal(const absl::Status& status) const override {
    const bool no_such_key = route_.action == VaultAction::kRead && absl::IsNotFound(status);
    return no_such_key ? VaultError(404) : VaultError(status);
  }

  absl::Status Serve() override {
    if (OperationAsked()) return SignOrVerify();
    ECSM_RETURN_IF_ERROR(Admit(0));
    switch (route_.action) {
      case VaultAction::kCreate:
        return Create();
      case VaultAction::kRotate:
        return Rotate();
      case VaultAction::kRead:
        ReadKey();
        break;
      case VaultAction::kList:
        ListFrom("");
        break;
      default:
        Respond(VaultToken(Token().value_or(""), call().caller.identity().name));
    }
    return absl::OkStatus();
  }

  absl::Status SignOrVerify() {
    ECSM_ASSIGN_OR_RETURN(TransitRequest asked,
                          ReadTransitRequest(route_, request().body, kMaxBatchOperations));
    operations_ = asked.item_count();
    ECSM_RETURN_IF_ERROR(Admit(static_cast<int64_t>(operations_)));
    signing_.emplace(route_, std::move(asked), call(), [this](absl::StatusOr<HttpResponse> answer) {
      answer.ok() ? Respond(*std::move(answer)) : Refuse(answer.status());
    });
    if (Pending* operation = signing_->Start(service())) RunWithOthers(*operation);
    return absl::OkStatus();
  }

  // As in Vault, a name that is in use is answered with the key that has it.
  absl::Status Create() {
    ECSM_ASSIGN_OR_RETURN(asked_curve_, ReadTransitKeyType(request().body));
    service().keys().CreateKey(
        call().caller,
        {route_.name, static_cast<int>(*asked_curve_), static_cast<int>(Purpose::kSign)}, Wanted(),
        [this](const absl::StatusOr<ChangedKey>& made) {
          absl::IsAlreadyExists(made.status()) ? ReadKey() : AnswerChange(made);
        });
    return absl::OkStatus();
  }

  absl::Status Rotate() {
    ECSM_RETURN_IF_ERROR(ReadJsonObject(request().body).status());
    service().keys().RotateKey(
        call().caller, {.name = route_.name, .promote = true}, Wanted(),
        [this](const absl::StatusOr<ChangedKey>& rotated) { AnswerChange(rotated); });
    return absl::OkStatus();
  }

  void ReadKey() {
    service().keys().GetKey(call().caller, route_.name, Wanted(),
                            [this](const absl::StatusOr<SharedKey>& key) {
                              key.ok() ? AnswerWith(**key) : Refuse(key.status());
                            });
  }

  void AnswerChange(const absl::StatusOr<ChangedKey>& changed) {
    changed.ok() ? AnswerWith(*changed->key) : Refuse(changed.status());
  }

  void AnswerWith(const StoredKey& key) {
    std::vector<std::string> warnings;
    if (asked_curve_ && *asked_curve_ != key.curve) {
      warnings.push_back("the key already exists, with the type " + TransitType(key.curve));
    }
    if (!key.enabled) warnings.emplace_back("the key is disabled");
    Respond(VaultSuccess(TransitKeyData(key, key.name.substr(route_.prefix.size())), warnings));
  }

  // Vault's lists have no pages.
  void ListFrom(std::string page_token) {
    service().keys().ListKeys(call().caller, {route_.prefix, kListPageSize, std::move(page_token)},
                              Wanted(), [this](const absl::StatusOr<KeyPage>& page) {
                                page.ok() ? AddToList(*page) : Refuse(page.status());
                              });
  }

  void AddToList(const KeyPage& page) {
    size_t bytes = 0;
    const auto add = [&](const std::string& name) {
      // One with a further slash belongs to another mount.
      if (name.find('/', route_.prefix.size()) != std::string::npos) return;
      names_.push_back(name.substr(route_.prefix.size()));
      bytes += 4 * (sizeof(std::string) + names_.back().size());  // With its copies in the answer.
    };
    for (const StoredKey& key : page.keys) add(key.name);
    for (const std::string& name : page.unreadable) add(name);
    const absl::Status room =
        call().room.Add({.bytes = static_cast<int64_t>(bytes)}, Priority::kBulk);
    if (!room.ok()) return Refuse(room);
    if (!page.continue_after.empty()) return ListFrom(page.continue_after);
    std::ranges::sort(names_);
    Respond(names_.empty() ? VaultError(404) : VaultSuccess(TransitListData(names_)));
  }

  const std::function<bool()>& serving_;
  VaultRoute route_;
  size_t operations_ = 1;  // Until the body has been read.
  std::optional<TransitSigning> signing_;
  std::optional<Curve> asked_curve_;
  std::vector<std::string> names_;
};

}  // namespace

std::unique_ptr<HttpHandler> NewVaultHandler(const Service& service,
                                             const std::function<bool()>& serving, HttpLink& link) {
  return std::make_unique<VaultHandler>(service, serving, link);
}

}  // namespace ecsm::server
