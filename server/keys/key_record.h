// The bytes that a stored key is sealed as. Numbers are big-endian.
//
//   record:   format (1, always 1), curve (1), purpose (1), enabled (1), published (1),
//             primary (4), last number (4), then each version
//   version:  number (4), enabled (1), created (8), length (1), scalar, length (1), point
#pragma once

#include <optional>
#include <string_view>

#include "ecsm/engine.h"
#include "keys/stored_key.h"
#include "support/text.h"

namespace ecsm::server {

// All but the name, which the seal binds.
SecretString WriteKeyRecord(const StoredKey& key);

// Nothing, if the record has a format or a curve that this version does not know.
std::optional<StoredKey> ReadKeyRecord(const Engine& engine, std::string_view record);

}  // namespace ecsm::server
