// What each RPC of KeyService does. All of them block on the store.
#pragma once

#include "absl/functional/function_ref.h"
#include "access/caller.h"
#include "doors/proto/operations.h"
#include "ecsm/v1/key_service.pb.h"
#include "keys/keyring.h"

namespace ecsm::server {

// Each checks the key's name, then the caller's permission, and only then anything else.
class KeyHandlers {
 public:
  KeyHandlers(const Capabilities& capabilities, Keyring& keyring)
      : capabilities_(capabilities), keyring_(keyring) {}

  absl::Status CreateKey(const Caller& who, const v1::CreateKeyRequest& request,
                         v1::CreateKeyResponse& response) const;
  absl::Status ImportKey(const Caller& who, const v1::ImportKeyRequest& request,
                         v1::ImportKeyResponse& response) const;
  absl::Status GetKey(const Caller& who, const v1::GetKeyRequest& request,
                      v1::GetKeyResponse& response) const;
  absl::Status ListKeys(const Caller& who, const v1::ListKeysRequest& request,
                        v1::ListKeysResponse& response) const;
  absl::Status RotateKey(const Caller& who, const v1::RotateKeyRequest& request,
                         v1::RotateKeyResponse& response) const;
  absl::Status PromoteKey(const Caller& who, const v1::PromoteKeyRequest& request,
                          v1::PromoteKeyResponse& response) const;
  absl::Status DisableKey(const Caller& who, const v1::DisableKeyRequest& request,
                          v1::DisableKeyResponse& response) const;
  absl::Status EnableKey(const Caller& who, const v1::EnableKeyRequest& request,
                         v1::EnableKeyResponse& response) const;
  absl::Status DeleteKey(const Caller& who, const v1::DeleteKeyRequest& request,
                         v1::DeleteKeyResponse& response) const;
  absl::Status PublishKey(const Caller& who, const v1::PublishKeyRequest& request,
                          v1::PublishKeyResponse& response) const;
  absl::Status UnpublishKey(const Caller& who, const v1::UnpublishKeyRequest& request,
                            v1::UnpublishKeyResponse& response) const;

 private:
  absl::StatusOr<KeyPair> Generate(Curve curve) const;
  template <typename Request>
  absl::Status Add(const Caller& who, Action action, const Request& request,
                   absl::FunctionRef<absl::StatusOr<KeyPair>()> make_pair, v1::Key& added) const;
  // Applies `change` to a key that exists, and describes the result unless `changed` is null.
  absl::Status Update(const std::string& name, v1::Key* changed,
                      absl::FunctionRef<absl::Status(StoredKey&)> change) const;
  // A change that takes a version and nothing else.
  template <typename Request>
  absl::Status ChangeState(const Caller& who, Action action, const Request& request,
                           absl::Status (StoredKey::*change)(uint32_t), v1::Key* changed) const;
  absl::Status SetPublished(const Caller& who, const std::string& name, bool publish,
                            v1::Key& changed) const;

  const Capabilities& capabilities_;
  Keyring& keyring_;
};

}  // namespace ecsm::server
