// A caller's name and what it may do. Whatever is not granted is denied.
#pragma once

#include <bitset>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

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
  bool Matches(std::string_view name) const {
    return is_prefix ? name.starts_with(text) : name == text;
  }

  std::string text;
  bool is_prefix = false;
};

struct Grant {
  KeyPattern keys;
  Actions actions;
};

struct Identity {
  // May do everything. It stands for the caller where there is no policy.
  static Identity Unrestricted(std::string name);

  bool May(Action action) const { return allowed[static_cast<size_t>(action)]; }
  bool May(Action action, std::string_view key_name) const;
  // The names that start with `prefix` and may be listed. The patterns can overlap.
  std::vector<KeyPattern> Listable(std::string_view prefix) const;

  std::string name;
  Actions allowed;
  std::vector<Grant> grants;
};

}  // namespace ecsm::server
