#include "doors/proto/key_methods.h"

#include <array>

#include "doors/proto/key_message.h"
#include "doors/proto/operations.h"
#include "ecsm/v1/key_service.pb.h"

namespace ecsm::server {
namespace {

// From each request's message to KeyAdmin's plain type.

std::string Plain(const v1::GetKeyRequest& request) { return request.name(); }

CreateKeyRequest Plain(const v1::CreateKeyRequest& request) {
  return {request.name(), request.curve(), request.purpose(), request.publish(),
          request.request_id()};
}

ImportKeyRequest Plain(const v1::ImportKeyRequest& request) {
  return {request.name(), FromMessage(request.private_key()), request.purpose(), request.publish(),
          request.request_id()};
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

template <typename Message>
  requires requires(Message request) { request.prefix(); }
PageRequest Plain(const Message& request) {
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
  for (const std::string& name : page.unreadable) response.add_unreadable(name);
  response.set_next_page_token(page.continue_after);
}

void Fill(const HistoryPage& page, v1::GetKeyHistoryResponse& response) {
  for (const HistoryEntry& entry : page.entries) Describe(entry, *response.add_changes());
  response.set_next_page_token(page.continue_after);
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
  };
  return methods;
}

#undef ECSM_KEY_METHOD

}  // namespace ecsm::server
