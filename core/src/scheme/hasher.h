// Hashing with no allocation and no look-up per call.
#pragma once

#include <openssl/sha.h>

#include <initializer_list>

#include "ecsm/bytes.h"
#include "ecsm/hash.h"

namespace ecsm {

inline constexpr size_t kMaxDigestBytes = 64;

// Writes DigestBytes(hash) bytes: the digest of the parts, one after another.
void Digest(Hash hash, std::initializer_list<ByteView> parts, uint8_t* digest);

// SHA-512 of a message that comes in parts. It is wiped when dropped.
class Sha512 {
 public:
  Sha512();
  Sha512(const Sha512&) = delete;
  Sha512& operator=(const Sha512&) = delete;
  ~Sha512() { Wipe(&context_, sizeof context_); }

  void Add(ByteView part);
  // Writes the 64 bytes for the parts so far.
  void Digest(uint8_t* digest) const;

 private:
  SHA512_CTX context_;
};

// RFC 2104, for a key no longer than a digest. The output may overlap the inputs.
void Hmac(Hash hash, ByteView key, ByteView message, uint8_t* tag);

}  // namespace ecsm
