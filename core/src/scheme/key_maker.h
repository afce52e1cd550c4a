// The only way to make keys, and their forms as words.
#pragma once

#include "ecsm/keys.h"
#include "ecsm/status.h"
#include "kernels/kernel.h"

namespace ecsm {

class KernelSet;
struct Context;

using Encoding25519 = std::array<uint8_t, 32>;

// In: values that have been validated.
struct KeyMaker {
  static PrivateKey Private(Curve curve, ByteView scalar) { return {curve, SecretBytes(scalar)}; }
  static PrivateKey Private(const CurveInfo& curve, const Words& scalar);
  static PublicKey Public(const CurveInfo& curve, const Words& x, const Words& y);

  // On Ed25519 and X25519.
  static PublicKey Public(Curve curve, ByteView point, const Encoding25519& edwards_x = {});
  static ByteView EdwardsX(const PublicKey& key) { return key.edwards_x_; }
  static ByteView EdwardsX(const PrivateKey& key) { return key.edwards_x_; }
  static ByteView PublicHalf(const PrivateKey& key) { return key.public_half_; }
  static void SetPublicHalf(PrivateKey& key, const PublicKey& half) {
    std::ranges::copy(half.point(), key.public_half_.begin());
    key.edwards_x_ = half.edwards_x_;
  }

  static PublicKey WithTable(PublicKey key, const KernelSet& kernels);
  // For Product::table. Null unless the key has one for the context's kernel.
  static const void* TableOf(const PublicKey& key, const Context& context);
};

PlainPoint PointOf(const PublicKey& key);
// Sets the product's point.
void LoadPoint(const PublicKey& key, Product& product);

Result<PublicKey> ParsePointVartime(const CurveInfo& curve, const CurveFunctions& functions,
                                    ByteView point);

}  // namespace ecsm
