// The only way to make keys, and their forms as words.
#pragma once

#include "ecsm/keys.h"
#include "ecsm/status.h"
#include "kernels/kernel.h"

namespace ecsm {

// In: values that have been validated.
struct KeyMaker {
  static PrivateKey Private(Curve curve, ByteView scalar) { return {curve, SecretBytes(scalar)}; }
  static PrivateKey Private(const CurveInfo& curve, const Words& scalar);
  static PublicKey Public(const CurveInfo& curve, const Words& x, const Words& y);

  static PublicKey WithTable(PublicKey key, const CurveFunctions& functions);
  // For Product::table. Null unless these same functions made it.
  static const void* TableOf(const PublicKey& key, const CurveFunctions& functions);
};

// Sets the product's point.
void LoadPoint(const PublicKey& key, Product& product);

Result<PublicKey> ParsePointVartime(const CurveInfo& curve, const CurveFunctions& functions,
                                    ByteView point);

}  // namespace ecsm
