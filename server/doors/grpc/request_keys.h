// Reads the keys that a request brings with it. `field` is the key's name in that request.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "doors/grpc/capabilities.h"
#include "ecsm/keys.h"
#include "ecsm/v1/types.pb.h"

namespace ecsm::server {

absl::StatusOr<PrivateKey> ReadPrivateKey(const Capabilities& capabilities,
                                          const v1::PrivateKey& key, std::string_view field);
absl::StatusOr<PublicKey> ReadPublicKey(const Capabilities& capabilities, const v1::PublicKey& key,
                                        std::string_view field);

void WipeKey(v1::PrivateKey& key);

// Whether reading it may take longer than handing it to a worker. Ed25519's bare keys take a few
// microseconds, and the other quick ones about one.
bool IsSlowToRead(const v1::PrivateKey& key);
bool IsSlowToRead(const v1::PublicKey& key);

}  // namespace ecsm::server
