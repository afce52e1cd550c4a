// What CryptoService needs from the layers that know about callers and stored keys.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "access/account.h"
#include "ecsm/keys.h"
#include "ecsm/operations.h"

namespace grpc {
class ServerContext;
}

namespace ecsm::server {

// One enabled version of a stored key.
struct UsableKey {
  uint32_t version = 0;
  const PrivateKey* private_key = nullptr;
  const PublicKey* public_key = nullptr;
};

using UsableKeyList = absl::InlinedVector<UsableKey, 1>;
// Never empty, and the first is tried first. It keeps alive the keys that it points to.
using UsableKeys = std::shared_ptr<const UsableKeyList>;

struct KeyName {
  std::string_view name;
  uint32_t version = 0;  // 0 is the primary, or for kVerify every enabled version.
};

// What one operation asks to do.
struct Intent {
  Operation operation = Operation::kSign;
  std::optional<KeyName> stored_key;  // Unset if the request brings its own key.
  bool pins_strategy = false;
};

// Whoever made one call. Its items use it from several threads at once, and none may be blocked.
class Requester {
 public:
  virtual ~Requester() = default;

  // Asked for every operation, before anything else is looked at.
  virtual absl::Status Authorize(const Intent& intent) const = 0;
  virtual Account& account() const = 0;
  virtual bool MaySeeTimings() const = 0;
  // Callers of one name share their verification tables.
  virtual std::string_view identity() const = 0;

  // The answer, if it is known without asking the store.
  virtual std::optional<absl::StatusOr<UsableKeys>> FindCached(KeyName key,
                                                               Operation operation) const = 0;
  // Calls `done` exactly once, on any thread. `key` stays valid until then. The store is not asked
  // if `wanted` is false by the time its turn comes.
  virtual void Find(KeyName key, Operation operation, std::function<bool()> wanted,
                    std::function<void(absl::StatusOr<UsableKeys>)> done) const = 0;
};

class Gate {
 public:
  virtual ~Gate() = default;

  // Once for each call, on a thread that serves the network. An error ends the call.
  virtual absl::StatusOr<std::shared_ptr<const Requester>> Authenticate(
      const grpc::ServerContext& context) const = 0;
};

}  // namespace ecsm::server
