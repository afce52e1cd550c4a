// Reads the keys that a request brings with it. `field` is the key's name in that request.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "ecsm/keys.h"
#include "service/capabilities.h"
#include "service/requests.h"

namespace ecsm::server {

absl::StatusOr<PrivateKey> ReadPrivateKey(const Capabilities& capabilities, const SentKey& key,
                                          std::string_view field);
// DER, PEM or a JWK, told apart by how they begin.
absl::StatusOr<PrivateKey> ReadPrivateKeyFile(const Capabilities& capabilities,
                                              std::string_view file, int curve,
                                              std::string_view field);
absl::StatusOr<PublicKey> ReadPublicKey(const Capabilities& capabilities, const SentKey& key,
                                        std::string_view field);

// Whether reading it may take longer than handing it to a worker. Ed25519's bare keys take a few
// microseconds, and the other quick ones about one.
bool IsSlowToReadAsPrivate(const SentKey& key);
bool IsSlowToReadAsPublic(const SentKey& key);

}  // namespace ecsm::server
