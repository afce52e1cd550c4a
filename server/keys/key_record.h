// The bytes that a stored key is sealed as: the byte 2, then fields.
//
// A field is a tag (1 byte), a length (1 byte, or 255 and 4 bytes) and a value, which is bytes, a
// big-endian number or more fields. A field that is zero or empty is left out. key_record.cc lists
// the tags. A reader that meets an unknown even tag refuses the key, since such a field restricts
// how it may be used. One with an unknown odd tag is kept, and written back with the key.
//
// Format 1 is still read: 1, curve (1), purpose (1), enabled (1), published (1), primary (4), last
// number (4), then for each version number (4), enabled (1), created (8), length (1), scalar,
// length (1), point.
#pragma once

#include <optional>
#include <string_view>

#include "ecsm/engine.h"
#include "keys/stored_key.h"
#include "support/text.h"

namespace ecsm::server {

// All but the name, which the seal binds.
SecretString WriteKeyRecord(const StoredKey& key);

// Nothing, if the record has a format, a curve or an even tag that this version does not know.
std::optional<StoredKey> ReadKeyRecord(const Engine& engine, std::string_view record);

}  // namespace ecsm::server
