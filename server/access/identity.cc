#include "access/identity.h"

#include <algorithm>
#include <array>

#include "support/text.h"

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
      "generate_key",    "pin_strategy", "see_execution", "sign",      "verify",   "ecdh",
      "create",          "import",       "get",           "list",      "rotate",   "promote",
      "disable",         "enable",       "delete",        "publish",   "undelete", "purge",
      "set_certificate", "update",       "protect",       "unprotect", "schedule", "history"};
  return kNames[static_cast<size_t>(action)];
}

Actions ActionsWithoutStoredKey() { return Span(Action::kGenerateKey, Action::kEcdh); }
Actions ActionsOnStoredKeys() { return Span(Action::kSign, Action::kHistory); }

void Grants::Add(const KeyPattern& keys, Actions actions) {
  if (keys.is_prefix) prefix_lengths_.set(keys.text.size());
  on_some_key_ |= actions;
  Granted& granted = by_text_[keys.text];
  (keys.is_prefix ? granted.on_prefix : granted.on_name) |= actions.to_ulong();
}

bool Grants::Permit(Action action, std::string_view key_name) const {
  if (key_name.size() > kMaxKeyNameBytes) return false;
  const auto bit = static_cast<size_t>(action);
  for (size_t length = 0; length <= key_name.size(); ++length) {
    const bool whole = length == key_name.size();
    if (!whole && !prefix_lengths_[length]) continue;
    const auto found = by_text_.find(Absl(key_name.substr(0, length)));
    if (found == by_text_.end()) continue;
    if (Actions(found->second.on_prefix | (whole ? found->second.on_name : 0))[bit]) return true;
  }
  return false;
}

std::vector<KeyPattern> Grants::Within(std::string_view prefix, Action action) const {
  const auto bit = static_cast<size_t>(action);
  std::vector<KeyPattern> patterns;
  for (const auto& [text, granted] : by_text_) {
    const bool on_prefix = Actions(granted.on_prefix)[bit];
    if (on_prefix && prefix.starts_with(text)) return {{std::string(prefix), true}};
    if (text.starts_with(prefix) && (on_prefix || Actions(granted.on_name)[bit])) {
      patterns.push_back({text, on_prefix});
    }
  }
  std::ranges::sort(patterns, {}, &KeyPattern::text);
  return patterns;
}

Identity Identity::Unrestricted(std::string name) {
  Identity identity;
  identity.name = std::move(name);
  identity.allowed = ActionsWithoutStoredKey();
  identity.grants.Add({"", true}, ActionsOnStoredKeys());
  return identity;
}

}  // namespace ecsm::server
