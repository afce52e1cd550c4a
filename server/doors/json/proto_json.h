// Protobuf's JSON mapping, with the secret fields going through the constant-time codecs.
#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace ecsm::server {

// An empty text is an empty message. A field that the message lacks is INVALID_ARGUMENT.
absl::Status ReadJson(std::string_view json, google::protobuf::Message& message);

// It leaves stand-ins where the message had secrets.
absl::StatusOr<std::string> WriteJson(google::protobuf::Message& message);

}  // namespace ecsm::server
