// The EVP interface allocates on every use, which costs more than hashing one block.
#define OPENSSL_SUPPRESS_DEPRECATED
#include "scheme/hasher.h"

#include <array>

#include "ct/secret.h"

namespace ecsm {
namespace {

template <typename Context>
void Run(int (*init)(Context*), int (*update)(Context*, const void*, size_t),
         int (*finish)(uint8_t*, Context*), std::initializer_list<ByteView> parts,
         uint8_t* digest) {
  Wiped<Context> context;
  init(&context);
  for (const ByteView part : parts) update(&context, part.data(), part.size());
  finish(digest, &context);
}

}  // namespace

void Digest(Hash hash, std::initializer_list<ByteView> parts, uint8_t* digest) {
  switch (hash) {
    case Hash::kSha1:
      return Run(SHA1_Init, SHA1_Update, SHA1_Final, parts, digest);
    case Hash::kSha224:
      return Run(SHA224_Init, SHA224_Update, SHA224_Final, parts, digest);
    case Hash::kSha256:
      return Run(SHA256_Init, SHA256_Update, SHA256_Final, parts, digest);
    case Hash::kSha384:
      return Run(SHA384_Init, SHA384_Update, SHA384_Final, parts, digest);
    case Hash::kSha512:
      return Run(SHA512_Init, SHA512_Update, SHA512_Final, parts, digest);
  }
}

Sha512::Sha512() { SHA512_Init(&context_); }

void Sha512::Add(ByteView part) { SHA512_Update(&context_, part.data(), part.size()); }

void Sha512::Digest(uint8_t* digest) const {
  Wiped<SHA512_CTX> copy = context_;
  SHA512_Final(digest, &copy);
}

void Hmac(Hash hash, ByteView key, ByteView message, uint8_t* tag) {
  constexpr uint8_t kInnerPad = 0x36;
  constexpr uint8_t kOuterPad = 0x5c;
  Wiped<std::array<uint8_t, SHA512_CBLOCK>> pad;
  const ByteView block(pad.data(), hash >= Hash::kSha384 ? SHA512_CBLOCK : SHA256_CBLOCK);
  pad.fill(kInnerPad);
  for (size_t i = 0; i < key.size(); ++i) pad[i] ^= key[i];
  Digest(hash, {block, message}, tag);
  for (uint8_t& byte : pad) byte ^= kInnerPad ^ kOuterPad;
  Digest(hash, {block, {tag, DigestBytes(hash)}}, tag);
}

}  // namespace ecsm
