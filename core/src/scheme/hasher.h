// Hashing with no allocation and no look-up per call.
#pragma once

#include <initializer_list>

#include "ecsm/bytes.h"
#include "ecsm/hash.h"

namespace ecsm {

inline constexpr size_t kMaxDigestBytes = 64;

// Writes DigestBytes(hash) bytes: the digest of the parts, one after another.
void Digest(Hash hash, std::initializer_list<ByteView> parts, uint8_t* digest);

// RFC 2104, for a key no longer than a digest. The output may overlap the inputs.
void Hmac(Hash hash, ByteView key, ByteView message, uint8_t* tag);

}  // namespace ecsm
