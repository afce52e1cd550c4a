// A stored key as the API shows it. Only public halves go in.
#pragma once

#include "ecsm/v1/key_service.pb.h"
#include "keys/last_uses.h"
#include "keys/stored_key.h"
#include "store/tables.h"

namespace ecsm::server {

void Describe(const StoredKey& key, v1::Key& message);
void Describe(const StoredKey& deleted, v1::DeletedKey& message);
void Describe(const HistoryEntry& entry, v1::KeyChange& message);
void Describe(const VersionUsage& usage, v1::VersionUsage& message);

}  // namespace ecsm::server
