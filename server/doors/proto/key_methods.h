// KeyService's RPCs as a table, for every door that carries its messages.
#pragma once

#include <google/protobuf/message.h>

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "service/key_admin.h"

namespace ecsm::server {

struct KeyMethod {
  using Done = std::function<void(absl::StatusOr<std::unique_ptr<google::protobuf::Message>>)>;

  std::string_view name;                       // "CreateKey"
  const google::protobuf::Message* prototype;  // Of its request.
  // As the methods of KeyAdmin. `request` has the prototype's type, and lives until `done`.
  void (*start)(KeyAdmin& keys, const Caller& caller, const google::protobuf::Message& request,
                std::function<bool()> wanted, Done done);
};

std::span<const KeyMethod> KeyMethods();

}  // namespace ecsm::server
