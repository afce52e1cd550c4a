#include "doors/proto/key_methods.h"

#include <array>

#include "doors/proto/key_message.h"
#include "doors/proto/operations.h"
#include "ecsm/v1/key_service.pb.h"

namespace ecsm::server {
namespace {

// From each request's message to KeyAdmin's plain type.

Labels LabelsIn(const auto& request) { return {request.labels().begin(), request.labels().end()}; }

std::string Plain(const v1::GetKeyRequest& request) { return request.name(); }
std::string Plain(const v1::GetKeyUsageRequest& request) { return request.name(); }
std::string Plain(const v1::GetWrappingKeyRequest& request) { return request.name(); }

CreateKeyRequest Plain(const v1::CreateKeyRequest& request) {
  return {request.name(),    request.curve(),      request.purpose(),
          request.publish(), request.request_id(), {request.description(), LabelsIn(request)}};
}

ImportKeyRequest Plain(const v1::ImportKeyRequest& request) {
  ImportKeyRequest plain = {request.name(),
                            {},
                            {},
                            request.purpose(),
                            request.publish(),
                            request.request_id(),
                            {request.description(), LabelsIn(request)}};
  if (request.has_private_key()) plain.private_key = FromMessage(request.private_key());
  if (request.has_wrapped_key()) {
    const auto& wrapped = request.wrapped_key();
    plain.wrapped_key = {wrapped.token(), wrapped.ciphertext(), wrapped.curve()};
  }
  return plain;
}

UpdateKeyRequest Plain(const v1::UpdateKeyRequest& request) {
  return {{request.name(), 0, request.request_id()},
          request.has_description() ? std::optional(request.description()) : std::nullopt,
          LabelsIn(request),
          {request.remove_labels().begin(), request.remove_labels().end()}};
}

SetKeyScheduleRequest Plain(const v1::SetKeyScheduleRequest& request) {
  SetKeyScheduleRequest plain = {{request.name(), 0, request.request_id()}, {}};
  if (const v1::RotationSchedule& asked = request.schedule(); request.has_schedule()) {
    plain.schedule = {asked.period_seconds(), asked.lead_seconds(), asked.retention_seconds(),
                      asked.delete_after_seconds()};
  }
  return plain;
}

RotateKeyRequest Plain(const v1::RotateKeyRequest& request) {
  return {request.name(), request.promote(), request.request_id()};
}

template <typename Message>
  requires requires(Message request) { request.request_id(); }
ChangeKeyRequest Plain(const Message& request) {
  ChangeKeyRequest plain = {request.name(), 0, request.request_id()};
  if constexpr (requires { request.version(); }) plain.version = request.version();
  return plain;
}

SetKeyCertificateRequest Plain(const v1::SetKeyCertificateRequest& request) {
  return {{request.name(), request.version(), request.request_id()},
          {request.certificate_chain().begin(), request.certificate_chain().end()},
          request.pem()};
}

PageRequest Plain(const v1::ListKeysRequest& request) {
  return {request.prefix(),  request.page_size(),          request.page_token(),
          LabelsIn(request), request.unused_for_seconds(), request.with_last_use()};
}

PageRequest Plain(const v1::ListDeletedKeysRequest& request) {
  return {request.prefix(), request.page_size(), request.page_token()};
}

PageRequest Plain(const v1::GetKeyHistoryRequest& request) {
  return {request.name(), request.page_size(), request.page_token()};
}

// From each result to its response.

void Fill(const SharedKey& key, v1::GetKeyResponse& response) {
  Describe(*key, *response.mutable_key());
}

template <typename Response>
void Fill(const ChangedKey& changed, Response& response) {
  if constexpr (requires { response.key(); }) Describe(*changed.key, *response.mutable_key());
  if constexpr (requires { response.version(); }) response.set_version(changed.version);
}

template <typename Response>
void Fill(const KeyPage& page, Response& response) {
  for (const StoredKey& key : page.keys) Describe(key, *response.add_keys());
  if constexpr (std::is_same_v<Response, v1::ListKeysResponse>) {
    for (int i = 0; const int64_t time : page.last_uses) {
      response.mutable_keys(i++)->set_last_use_time_unix(time);
    }
  }
  for (const std::string& name : page.unreadable) response.add_unreadable(name);
  response.set_next_page_token(page.continue_after);
}

void Fill(const HistoryPage& page, v1::GetKeyHistoryResponse& response) {
  for (const HistoryEntry& entry : page.entries) Describe(entry, *response.add_changes());
  response.set_next_page_token(page.continue_after);
}

void Fill(const KeyUsage& usage, v1::GetKeyUsageResponse& response) {
  for (const VersionUsage& version : usage.versions) Describe(version, *response.add_versions());
  response.set_known_since_unix(usage.known_since);
}

void Fill(const WrappingKey& key, v1::GetWrappingKeyResponse& response) {
  response.set_public_key_pem(key.public_key_pem);
  response.set_token(key.token);
  response.set_expire_time_unix(key.expires);
}

template <typename Message, typename Response, auto kMethod>
KeyMethod Row(std::string_view name) {
  const auto start = [](KeyAdmin& keys, const Caller& caller,
                        const google::protobuf::Message& request, std::function<bool()> wanted,
                        KeyMethod::Done done) {
    (keys.*kMethod)(caller, Plain(static_cast<const Message&>(request)), std::move(wanted),
                    [done = std::move(done)](const auto& result) {
                      if (!result.ok()) return done(result.status());
                      auto response = std::make_unique<Response>();
                      Fill(*result, *response);
                      done(std::move(response));
                    });
  };
  return {name, &Message::default_instance(), start};
}

}  // namespace

#define ECSM_KEY_METHOD(Name) Row<v1::Name##Request, v1::Name##Response, &KeyAdmin::Name>(#Name)

std::span<const KeyMethod> KeyMethods() {
  static const std::array methods = {
      ECSM_KEY_METHOD(CreateKey),
      ECSM_KEY_METHOD(ImportKey),
      ECSM_KEY_METHOD(GetKey),
      ECSM_KEY_METHOD(ListKeys),
      ECSM_KEY_METHOD(RotateKey),
      ECSM_KEY_METHOD(PromoteKey),
      ECSM_KEY_METHOD(DisableKey),
      ECSM_KEY_METHOD(EnableKey),
      ECSM_KEY_METHOD(DeleteKey),
      ECSM_KEY_METHOD(PublishKey),
      ECSM_KEY_METHOD(UnpublishKey),
      ECSM_KEY_METHOD(UndeleteKey),
      ECSM_KEY_METHOD(PurgeKey),
      ECSM_KEY_METHOD(ListDeletedKeys),
      ECSM_KEY_METHOD(GetKeyHistory),
      ECSM_KEY_METHOD(SetKeyCertificate),
      ECSM_KEY_METHOD(RemoveKeyCertificate),
      ECSM_KEY_METHOD(UpdateKey),
      ECSM_KEY_METHOD(ProtectKey),
      ECSM_KEY_METHOD(UnprotectKey),
      ECSM_KEY_METHOD(SetKeySchedule),
      ECSM_KEY_METHOD(GetKeyUsage),
      ECSM_KEY_METHOD(GetWrappingKey),
  };
  return methods;
}

#undef ECSM_KEY_METHOD

}  // namespace ecsm::server
