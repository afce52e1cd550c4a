// Reads the requests of Vault's transit engine.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "doors/api/json_text.h"
#include "doors/http/message.h"
#include "ecsm/curve.h"

namespace ecsm::server {

enum class VaultAction : uint8_t {
  kHealth,
  kSealStatus,
  kInitStatus,
  kLeader,
  kLookUpToken,
  kList,
  kRead,
  kCreate,
  kRotate,
  kSign,
  kVerify,
};

struct VaultRoute {
  VaultAction action = VaultAction::kHealth;
  std::string prefix = {};  // For the namespace and mount: empty, or ending with a slash.
  std::string name = {};    // The key's whole name in ecsm, with the prefix.
  std::string hash = {};    // If the path ends with one.
};

// Ends the refusal of a path that may be a try at a name with a slash.
inline constexpr const char* kSlashInName = "; the ecsm key a/b is the key b at the mount a";

// NOT_FOUND for a path that means nothing, UNIMPLEMENTED for one that is not offered, and
// OUT_OF_RANGE for the wrong method.
absl::StatusOr<VaultRoute> ReadVaultRoute(const HttpRequest& request);

// For kHealth: the status that the caller wants from a server in this state.
absl::StatusOr<int> ReadHealthStatus(const HttpRequest& request, bool serving);

// Such as "ecdsa-p256". The curves that Vault lacks are named in the same way.
std::string TransitType(Curve curve);

// In the rest, a fault is INVALID_ARGUMENT or UNIMPLEMENTED.

// For kCreate.
absl::StatusOr<Curve> ReadTransitKeyType(std::string_view body);

// For kSign and kVerify.
struct TransitRequest {
  // A request without batch_input is its own one item.
  std::span<JsonField> Item(size_t index) { return is_batch ? body.Item(index) : body.fields; }
  size_t item_count() const { return is_batch ? body.item_count() : 1; }

  JsonObject body;
  bool is_batch = false;
  Hash hash = Hash::kSha256;
  bool prehashed = false;
  bool jws = false;
  uint32_t key_version = 0;
  bool suits_ed25519 = true;
  std::vector<std::string> warnings;
};
absl::StatusOr<TransitRequest> ReadTransitRequest(const VaultRoute& route, std::string_view body,
                                                  size_t max_items);

struct TransitInput {
  std::string input;
  std::string signature;  // For kVerify, as is the version that it names.
  uint32_t version = 0;
};
absl::Status ReadTransitInput(std::span<JsonField> item, bool has_signature, bool jws,
                              TransitInput& read);

}  // namespace ecsm::server
