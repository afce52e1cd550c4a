#include "access/identity.h"

#include <algorithm>
#include <array>

namespace ecsm::server {
namespace {

Actions Span(Action first, Action last) {
  Actions actions;
  for (auto i = static_cast<size_t>(first); i <= static_cast<size_t>(last); ++i) actions.set(i);
  return actions;
}

}  // namespace

std::string_view Name(Action action) {
  static constexpr std::array<std::string_view, kActionCount> kNames = {
      "generate_key", "pin_strategy", "see_execution", "sign",   "verify",  "ecdh",    "create",
      "import",       "get",          "list",          "rotate", "promote", "disable", "enable",
      "delete",       "publish",      "undelete",      "purge",  "history"};
  return kNames[static_cast<size_t>(action)];
}

Actions ActionsWithoutStoredKey() { return Span(Action::kGenerateKey, Action::kEcdh); }
Actions ActionsOnStoredKeys() { return Span(Action::kSign, Action::kHistory); }

Identity Identity::Unrestricted(std::string name) {
  return {std::move(name), ActionsWithoutStoredKey(), {{{"", true}, ActionsOnStoredKeys()}}};
}

bool Identity::May(Action action, std::string_view key_name) const {
  return std::ranges::any_of(grants, [&](const Grant& grant) {
    return grant.actions[static_cast<size_t>(action)] && grant.keys.Matches(key_name);
  });
}

std::vector<KeyPattern> Identity::Listable(std::string_view prefix) const {
  std::vector<KeyPattern> patterns;
  for (const Grant& grant : grants) {
    if (!grant.actions[static_cast<size_t>(Action::kList)]) continue;
    if (grant.keys.text.starts_with(prefix)) {
      patterns.push_back(grant.keys);
    } else if (grant.keys.Matches(prefix)) {
      patterns.push_back({std::string(prefix), true});
    }
  }
  return patterns;
}

}  // namespace ecsm::server
