// OpenSSL as a contender.
#pragma once

#include "contender.h"

namespace ecsm::bench {

// Through EVP, with the keys parsed and the context set up beforehand.
Contender OpenSslContender(Curve curve, Operation operation);

}  // namespace ecsm::bench
