// How KeyAdmin's own files describe a change.
#pragma once

#include "service/key_admin.h"

namespace ecsm::server {

struct KeyAdmin::Step {
  Action permission;
  KeyOperation operation = {Name(permission), permission != Action::kPublish};
};

struct KeyAdmin::Plan {
  // With the steps, it tells a repeated request from another under the same id. Nothing secret.
  std::string arguments;
  std::function<absl::StatusOr<uint32_t>(KeyTransaction&, StoredKey&)> edit;
};

// For a plan's arguments.
inline std::string ArgumentsOf(const KeyDetails& details) {
  std::string text;
  for (const auto& [name, value] : details.labels) text += LabelText(name, value) + '\n';
  return text + '\n' + details.description;
}

}  // namespace ecsm::server
