// Lets calls in: finds out who is calling, what they may do, and the stored keys that they name.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "access/authenticator.h"
#include "doors/grpc/key_access.h"
#include "keys/keyring.h"

namespace ecsm::server {

class KeyGate final : public Gate {
 public:
  struct Options {
    Authenticator::Options access;
    bool audit_key_use = false;
  };

  KeyGate(Keyring& keyring, AuditLog& audit, Options options);

  // Both fail with UNAUTHENTICATED, which is audited.
  absl::StatusOr<std::shared_ptr<const Requester>> Authenticate(
      const grpc::ServerContext& context) const override;
  absl::StatusOr<Caller> Identify(const grpc::ServerContext& context) const;

  const Accounts& accounts() const { return authenticator_.accounts(); }

 private:
  class KnownRequester;

  Keyring& keyring_;
  const Options options_;
  const Authenticator authenticator_;
};

}  // namespace ecsm::server
