// ECDSA nonces, and the randomness behind them and behind new keys.
#pragma once

#include <array>
#include <span>

#include "ecsm/curve.h"
#include "kernels/kernel.h"

namespace ecsm {

// From OpenSSL's private generator. False if it fails.
bool FillSecretRandom(std::span<uint8_t> bytes);

// What a nonce is bound to. Both strings are as wide as the order, and `digest` is reduced by it.
struct NonceInput {
  const CurveInfo& curve;
  const Words& order;
  ByteView key;
  ByteView digest;
  ByteView additional = {};  // RFC 6979, section 3.6; at most kMaxAdditionalBytes.
};
inline constexpr size_t kMaxAdditionalBytes = 16;

// RFC 6979, section 3.2. The first `skip` candidates in range are passed over, as for r or s = 0.
Words DeterministicNonce(const NonceInput& input, Hash hash, int skip);

inline constexpr size_t kHedgeBytes = 32;

// Reserves `count` values of a counter that never repeats within the process; returns the first.
uint64_t ReserveNonceCounters(size_t count);

// A hash of the input, a counter and kHedgeBytes fresh bytes. Even if those bytes repeat, two
// different digests or keys never share a nonce.
Words HedgedNonce(const NonceInput& input, uint64_t counter, ByteView fresh);

}  // namespace ecsm
