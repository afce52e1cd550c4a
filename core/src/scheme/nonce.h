// ECDSA nonces, and the randomness behind them and behind new keys.
#pragma once

#include <span>

#include "scheme/context.h"

namespace ecsm {

// From OpenSSL's private generator. False if it fails.
bool FillSecretRandom(std::span<uint8_t> bytes);

struct NonceRequest {
  const SignOp* op;
  const Words* e;  // The digest, reduced by the order.
  int attempt;     // How many nonces gave r or s = 0 before this one.
  Words* nonce;    // The output.
};

// RFC 6979, section 3.2. Up to kMaxProducts requests.
void DeriveNonces(const Context& context, std::span<const NonceRequest> requests);

// Each is a hash of the key, the digest, a counter that never repeats within the process, and 32
// fresh bytes. Even if those bytes repeat, two different digests or keys never share a nonce. False
// if there is no randomness.
bool DrawHedgedNonces(const Context& context, std::span<const NonceRequest> requests);

}  // namespace ecsm
