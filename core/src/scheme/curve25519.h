// Ed25519 (RFC 8032) and X25519 (RFC 7748): what they share, and their entry points.
#pragma once

#include <array>
#include <span>

#include "scheme/context.h"
#include "scheme/hasher.h"
#include "scheme/key_maker.h"

namespace ecsm::curve25519 {

// The width of a seed, a scalar, a point, and each half of a signature.
inline constexpr size_t kBytes = 32;
using Encoding = Encoding25519;
using Digest512 = std::array<uint8_t, 2 * kBytes>;

Words FromLittleEndian(ByteView bytes);
// In: below 2^256.
void ToLittleEndian(const Words& words, std::span<uint8_t> bytes);

// A little-endian number of any length, modulo the order.
Words Reduced(const Context& context, ByteView bytes);

// Clears bits 0 to 2 and 255, and sets bit 254.
void Clamp(std::span<uint8_t, kBytes> scalar);

// The secret scalar of an Ed25519 seed, clamped, and then the prefix for its nonces.
void ExpandSeed(ByteView seed, Digest512& expanded);

// The product's result on Ed25519, which becomes public.
Encoding EncodeEdwards(const Product& product);
Encoding EncodeEdwards(const PlainPoint& point);

Result<PrivateKey> ParsePrivateKey(const CurveInfo& curve, ByteView secret);
Result<PublicKey> ParsePointVartime(const CurveInfo& curve, const CurveFunctions& functions,
                                    ByteView point);
PlainPoint PointOf(const CurveInfo& curve, ByteView encoding, ByteView edwards_x);

// Sets all of a verification's product but the challenge `k`, or says why the signature is
// malformed.
std::string_view LoadClaim(const Context& context, const PublicKey& key, ByteView signature,
                           Product& product);
inline constexpr std::string_view kMismatch = "the signature does not match this key and data";

// As in context.h. ECDH is on X25519, and signatures are on Ed25519.
Result<PublicKey> DerivePublicKey(const Context& context, const PrivateKey& key);
void RunBatch(const Context& context, std::span<GenerateKeyOp* const> ops);
void RunBatch(const Context& context, std::span<EcdhOp* const> ops);
void RunBatch(const Context& context, std::span<SignOp* const> ops);
void RunBatch(const Context& context, std::span<VerifyOp* const> ops);

}  // namespace ecsm::curve25519
