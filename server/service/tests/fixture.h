// A whole service on a store of its own, and a door of the plainest kind.
#pragma once

#include <future>
#include <optional>

#include "absl/strings/str_cat.h"
#include "access/token.h"
#include "service/service.h"
#include "support/testing.h"

namespace ecsm::server {

// What a test keeps of an outcome.
struct Seen {
  absl::Status status;
  std::string signature;
  bool checked_before_release = false;
  bool checked_against_public_key = false;
  bool valid = false;
  uint32_t key_version = 0;
  Report report;
};

inline Seen See(const Outcome& outcome) {
  Seen seen;
  const auto* answer = std::get_if<Answer>(&outcome);
  if (answer == nullptr) {
    seen.status = std::get<absl::Status>(outcome);
    return seen;
  }
  seen.key_version = answer->key_version;
  seen.report = answer->report;
  if (const auto* sign = std::get_if<SignOp>(&answer->op)) {
    seen.signature = AsText(sign->signature.view());
    seen.checked_before_release = sign->deterministic && sign->check;
    seen.checked_against_public_key = sign->check_against != nullptr;
  }
  if (const auto* verify = std::get_if<VerifyOp>(&answer->op)) seen.valid = verify->valid;
  return seen;
}

// A second Finished would end the test: a promise takes one value.
class Awaited : public Pending {
 public:
  Awaited(Call& call, Request asked) : Pending(call) { request = std::move(asked); }
  Seen Get() { return future_.get(); }

 private:
  void Finished(const Outcome& outcome) override {
    std::promise<Seen> promise = std::move(promise_);  // This object may go once it is set.
    promise.set_value(See(outcome));
  }

  std::promise<Seen> promise_;
  std::future<Seen> future_ = promise_.get_future();
};

class ServiceTest : public testing::Test {
 protected:
  // Each identity's token is its name.
  static std::string Entry(const std::string& name, const std::string& token,
                           const std::string& rest) {
    return absl::StrCat("  ", name, ": {tokens: '", HashToken(token), "', ", rest, "}\n");
  }

  const Reloading<AccessPolicy>* SetPolicy(const std::string& others) {
    WriteFile(folder_ / "policy",
              "identities:\n" +
                  Entry("admin", "admin", "allow: '*', grants: {keys: '*', operations: '*'}") +
                  others);
    EXPECT_SUCCESS(policy_.Reload().value());
    return &policy_;
  }

  Call CallBy(std::string_view token, int64_t operations = 1) {
    Call call = {service_.Authenticate({.token = token}).value(), cancellation_, Clock::now()};
    EXPECT_SUCCESS(service_.Admit(call, {.operations = operations}));
    return call;
  }

  Seen Ask(Call& call, Request request) {
    Awaited operation(call, std::move(request));
    Pending* const one = &operation;
    service_.Run({&one, 1});
    return operation.Get();
  }

  Seen Ask(std::string_view token, Request request) {
    Call call = CallBy(token);
    return Ask(call, std::move(request));
  }

  template <typename Asked>
  void Change(void (KeyAdmin::*change)(const Caller&, Asked, KeyAdmin::Wanted,
                                       const KeyAdmin::Done<ChangedKey>&),
              Asked request) {
    const auto done = std::make_shared<std::promise<absl::Status>>();
    (service_.keys().*change)(
        CallBy("admin").caller, std::move(request), [] { return true; },
        [done](const absl::StatusOr<ChangedKey>& changed) { done->set_value(changed.status()); });
    ASSERT_SUCCESS(done->get_future().get());
  }

  void Create(const std::string& name, Curve curve) {
    Change(&KeyAdmin::CreateKey,
           CreateKeyRequest{name, static_cast<int>(curve), static_cast<int>(Purpose::kSign)});
  }

  std::string AuditText() {
    EXPECT_SUCCESS(audit_.Flush(std::chrono::seconds(60)));
    return ReadFile(folder_ / "audit");
  }

  TempFolder folder_;
  Cancellation cancellation_;
  const Capabilities capabilities_{Engine(), /*allow_legacy=*/false};
  AuditLog audit_{folder_ / "audit"};
  Reloading<AccessPolicy> policy_{{folder_ / "policy"}, [](std::span<const SecretString> files) {
                                    return AccessPolicy::Parse(files[0].Reveal());
                                  }};
  const Authenticator authenticator_{audit_, {.policy = SetPolicy("")}};
  Admission admission_{{.operations = 8192, .bytes = 1 << 24, .streams = 1}};
  KeyTables tables_{capabilities_.engine(), 0};
  Metrics metrics_{{}, 2, tables_};
  Scheduler scheduler_{capabilities_.engine(), {.workers = 2}};
  const std::unique_ptr<Keyring> keyring_ = OpenKeyring();
  KeyUses uses_{*keyring_, audit_, {.audit_each = true}};
  KeyAdmin key_admin_{capabilities_, *keyring_, uses_, [] {}};
  const Service service_{{capabilities_, authenticator_, admission_, *keyring_, key_admin_, tables_,
                          scheduler_, metrics_, uses_}};

 private:
  std::unique_ptr<Keyring> OpenKeyring() {
    StoreLocation location;
    location.data_dir = folder_ / "data";
    return Keyring::Open(capabilities_.engine(), location, {}).value();
  }
};

inline constexpr SignatureInput kHello = {SignatureInput::Form::kMessage, "hello"};

inline SignRequest SignWith(std::string_view name) { return {KeyRef{name}, kHello}; }

}  // namespace ecsm::server
