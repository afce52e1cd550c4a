#include "doors/api/api_handler.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "support/refusal.h"
#include "support/text.h"

namespace ecsm::server {
namespace {

constexpr size_t kBytesPerRequest = 4 << 10;  // Its header and its handler.

}  // namespace

std::optional<HttpResponse> ApiHandler::Screen() {
  // A page in the browser of the server's own user would otherwise count as that user.
  if (request().Header("Origin")) {
    return Word(403, "requests from web pages, which carry an Origin header, are refused");
  }
  if (std::optional<HttpResponse> answer = Route()) return answer;
  if (!token_check_.ok()) return CountedRefusal(token_check_);
  absl::StatusOr<Caller> caller =
      service_.Authenticate({.peer = link_.peer().address,
                             .from_owner = link_.peer().IsOwner(),
                             .token = Token(),
                             .certificate_chain = link_.certificate_chain()});
  if (Authenticator::NeedsCheck(caller.status())) {
    CheckToken();
    return std::nullopt;
  }
  if (!caller.ok()) return CountedRefusal(caller.status());
  call_.emplace(Call{*std::move(caller), link_.cancellation(), Clock::now()});
  return std::nullopt;
}

void ApiHandler::CheckToken() {
  service_.parts().authenticator.CheckToken(
      Token().value_or(""), link_.peer().address,
      [this, resume = link_.Pause()](const absl::Status& outcome) {
        token_check_ = outcome;
        resume();
      });
}

std::optional<std::string_view> ApiHandler::TokenHeader(std::string_view name) const {
  const std::optional<std::string_view> value = request().Header(name);
  return value && request().CountHeaders(name) > 1 ? "" : value;
}

std::optional<std::string_view> ApiHandler::Token() const {
  constexpr std::string_view kScheme = "Bearer ";
  const std::optional<std::string_view> value = TokenHeader("Authorization");
  if (!value) return std::nullopt;
  if (!absl::StartsWithIgnoreCase(Absl(*value), Absl(kScheme))) return "";
  return Trimmed(value->substr(kScheme.size()));
}

std::optional<HttpResponse> ApiHandler::MakeRoom(size_t more_bytes) {
  Call upload{call_->caller, call_->cancellation, call_->arrival};
  const absl::Status admitted = service_.Admit(upload, {.bytes = static_cast<int64_t>(more_bytes)});
  if (!admitted.ok()) return CountedRefusal(admitted);
  body_rooms_.push_back(std::move(upload.room));
  return std::nullopt;
}

void ApiHandler::Handle() {
  call_->arrival = Clock::now();
  // The body may have been long on its way.
  if (absl::Status still = service_.Reauthenticate(call_->caller, call_->arrival); !still.ok()) {
    return Respond(CountedRefusal(still));
  }
  if (!HasLargeBody()) return Run();
  // To read megabytes of JSON takes as long as thousands of signatures, so it waits its turn among
  // the batches. What it asks for keeps a priority of its own.
  service_.Queue(Call{call_->caller, call_->cancellation, call_->arrival, Priority::kBulk}, *this);
}

void ApiHandler::Run() {
  if (const absl::Status status = Serve(); !status.ok()) Respond(CountedRefusal(status));
}

void ApiHandler::Respond(HttpResponse response) {
  call_->room.ReleaseOperations();
  link_.Respond(std::move(response));
}

absl::Status ApiHandler::Admit(int64_t operations) {
  const size_t without_room = body_rooms_.empty() ? request().body.size() : 0;
  return service_.Admit(*call_,
                        {operations, static_cast<int64_t>(kBytesPerRequest + without_room)});
}

void ApiHandler::RunWithOthers(Pending& operation) {
  if (HasLargeBody()) return service_.Queue(std::array{&operation});
  thread_local std::vector<Pending*> ready;
  ready.push_back(&operation);
  if (ready.size() > 1) return;
  link_.AfterOthersReady([&service = service_] {
    service.Run(ready);  // Answers go through the thread's queue, so none adds to `ready` here.
    ready.clear();
  });
}

KeyAdmin::Wanted ApiHandler::Wanted() const {
  return [this] { return call_->Wanted(); };
}

HttpResponse ApiHandler::Refusal(const absl::Status& status) const {
  HttpResponse response = WordRefusal(status);
  if (const std::optional<std::chrono::milliseconds> wait = RetryAfter(status)) {
    response.headers.emplace_back(
        "Retry-After", std::to_string(std::chrono::ceil<std::chrono::seconds>(*wait).count()));
  }
  return response;
}

HttpResponse ApiHandler::CountedRefusal(const absl::Status& status) const {
  CountRefused(call_ ? call_->arrival : Clock::now(), status);
  return Refusal(status);
}

std::string Respelled(const absl::Status& status, std::initializer_list<FieldSpelling> spellings) {
  if (const std::optional<FieldFault> fault = FieldFaultOf(status)) {
    const std::string outer = fault->field.substr(0, fault->field.find('.'));
    for (const auto& [ours, theirs] : spellings) {
      if (outer == ours) return absl::StrCat(Absl(theirs), " ", fault->cause);
    }
  }
  return std::string(status.message());
}

}  // namespace ecsm::server
