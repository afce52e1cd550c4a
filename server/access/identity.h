// A caller's name and what it may do. Whatever is not granted is denied.
#pragma once

#include <bitset>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "access/rate_limiter.h"
#include "key_formats/key_name.h"

namespace ecsm::server {

enum class Action : uint8_t {
  // Without a stored key.
  kGenerateKey,
  kPinStrategy,
  kSeeExecution,
  // With a stored key, or with one in the request.
  kSign,
  kVerify,
  kEcdh,
  // On a stored key.
  kCreate,
  kImport,
  kGet,
  kList,
  kRotate,
  kPromote,
  kDisable,
  kEnable,
  kDelete,
  kPublish,
  kUndelete,
  kPurge,
  kSetCertificate,
  kUpdate,
  kProtect,
  kUnprotect,
  kSchedule,
  kHistory,
};
inline constexpr size_t kActionCount = static_cast<size_t>(Action::kHistory) + 1;

// As the policy file and the audit log spell it.
std::string_view Name(Action action);

// Bit i stands for the action with number i.
using Actions = std::bitset<kActionCount>;
Actions ActionsWithoutStoredKey();
Actions ActionsOnStoredKeys();

// One name, or every name with a prefix.
struct KeyPattern {
  std::string text;
  bool is_prefix = false;
};

// What an identity may do with which stored keys.
class Grants {
 public:
  // `keys.text` has at most kMaxKeyNameBytes.
  void Add(const KeyPattern& keys, Actions actions);
  // At most one look-up for each byte of the name, however many patterns there are.
  bool Permit(Action action, std::string_view key_name) const;
  bool PermitOnSomeKey(Action action) const { return on_some_key_[static_cast<size_t>(action)]; }
  // The patterns that permit `action`, cut down to the names that start with `prefix`. They are in
  // order, and can overlap. It reads every pattern, so it is not for a network thread.
  std::vector<KeyPattern> Within(std::string_view prefix, Action action) const;

 private:
  static_assert(kActionCount <= 32);
  struct Granted {  // Each is the bits of an Actions, which is twice the size.
    uint32_t on_name = 0;
    uint32_t on_prefix = 0;
  };

  absl::flat_hash_map<std::string, Granted> by_text_;
  std::bitset<kMaxKeyNameBytes + 1> prefix_lengths_;
  Actions on_some_key_;
};

struct Identity {
  // May do everything. It stands for the caller where there is no policy.
  static Identity Unrestricted(std::string name);

  bool May(Action action) const { return allowed[static_cast<size_t>(action)]; }
  bool May(Action action, std::string_view key_name) const {
    return grants.Permit(action, key_name);
  }
  // The names that start with `prefix` and may be listed. The patterns can overlap.
  std::vector<KeyPattern> Listable(std::string_view prefix) const {
    return grants.Within(prefix, Action::kList);
  }

  std::string name;
  Actions allowed;
  Grants grants;
  int weight = 1;
  RateLimit rate_limit;
};

using SharedIdentity = std::shared_ptr<const Identity>;

}  // namespace ecsm::server
