// A stored key as the API shows it. Only public halves go in.
#pragma once

#include "ecsm/v1/key_service.pb.h"
#include "keys/stored_key.h"

namespace ecsm::server {

void Describe(const StoredKey& key, v1::Key& message);

}  // namespace ecsm::server
