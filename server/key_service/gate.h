// Lets calls in: finds out who is calling, what they may do, and the stored keys that they name.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "access/caller.h"
#include "access/reloading.h"
#include "doors/grpc/key_access.h"
#include "keys/keyring.h"

namespace ecsm::server {

class KeyGate final : public Gate {
 public:
  struct Options {
    const Reloading<AccessPolicy>* policy = nullptr;  // Null lets everyone do everything.
    bool mutual_tls = false;
    bool audit_key_use = false;
  };

  KeyGate(Keyring& keyring, AuditLog& audit, Options options);

  // Both fail with UNAUTHENTICATED, which is audited.
  absl::StatusOr<std::shared_ptr<const Requester>> Authenticate(
      const grpc::ServerContext& context) const override;
  absl::StatusOr<Caller> Identify(const grpc::ServerContext& context) const;

 private:
  // What a call showed. It is kept so that a stream can be held to a newer policy.
  struct Credential {
    std::string peer;
    std::optional<std::string> token_hash;  // Empty if the header was not one bearer token.
    std::vector<std::string> certificate_names;
  };
  class KnownRequester;

  Credential ReadCredential(const grpc::ServerContext& context) const;
  absl::StatusOr<SharedIdentity> LookUp(const Credential& credential) const;
  absl::StatusOr<Caller> Identify(const Credential& credential) const;
  uint64_t policy_generation() const;

  Keyring& keyring_;
  AuditLog& audit_;
  const Options options_;
  const SharedIdentity anonymous_;
  std::shared_ptr<const Requester> anyone_;  // Set if it never matters who is calling.
};

}  // namespace ecsm::server
