// Another library as a contender.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "contender.h"
#include "material.h"
#include "peers/plugin.h"

namespace ecsm::bench {

// OpenSSL, which is built in: through EVP, with keys parsed and contexts set up beforehand.
extern const PeerPlugin kOpenSsl;

// Throws if the file is not a plug-in. It stays loaded for good.
const PeerPlugin& LoadPlugin(const std::string& path);

// Empty if the peer lacks the curve or the operation. Throws unless each of its results agrees with
// ours: its keys, secrets and signatures, and its verdicts on good and bad signatures.
std::optional<Contender> PeerContender(const PeerPlugin& peer, Operation operation,
                                       const std::shared_ptr<const Material>& material);

}  // namespace ecsm::bench
