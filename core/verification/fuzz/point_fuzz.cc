// A string is accepted exactly when OpenSSL finds that it spells a point of the subgroup. On
// Ed25519 it must be the one spelling of a point that does not have small order.
#include "ecsm/engine.h"
#include "edwards_oracle.h"
#include "fuzz/input.h"

namespace ecsm::test {
namespace {

// The uncompressed form, if `point` is that or the compressed form of a valid public key.
std::optional<Bytes> Expected(const FuzzInput& input, const Bytes& point) {
  const Oracle& oracle = input.oracle();
  if (point.size() <= input.curve.field_bytes) return std::nullopt;
  const Big x(ByteView(point).subspan(1, input.curve.field_bytes));
  if (!(x < oracle.field_size())) return std::nullopt;
  for (const bool y_bit : {false, true}) {
    std::optional<Bytes> lifted = oracle.Lift(x, y_bit);
    if (!lifted || (point != *lifted && point != oracle.Compress(*lifted))) continue;
    if (oracle.InSubgroup(*lifted)) return lifted;
  }
  return std::nullopt;
}

bool IsEdwardsKey(const Bytes& point) {
  if (point.size() != 32) return false;
  const Big y = FromLittleEndian(point) % (Big(1) << 255);
  const std::optional<EdwardsPoint> lifted = EdwardsPoint::Lift(y, point.back() >= 0x80);
  return y < Prime25519() && lifted && !((Big(8) * *lifted).y == 1);
}

void Check(const FuzzInput& input) {
  static const Engine kEngine;
  if (input.curve.form == CurveForm::kEdwards) {
    const Bytes point = input.Against(ToLittleEndian(input.other_form ? Prime25519() : 0));
    Require(static_cast<bool>(kEngine.ParsePublicKey(input.curve.id, point)) ==
            IsEdwardsKey(point));
  }
  if (input.curve.form != CurveForm::kWeierstrass) return;
  static std::map<Curve, Bytes> examples;
  Bytes& example = examples[input.curve.id];
  if (example.empty()) example = input.oracle().Multiply(1);
  const Bytes point = input.Against(input.other_form ? input.oracle().Compress(example) : example);

  const Result<PublicKey> key = kEngine.ParsePublicKey(input.curve.id, point);
  Require((key ? std::optional(Copy(key->point())) : std::nullopt) == Expected(input, point));
}

}  // namespace
}  // namespace ecsm::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size >= 2) ecsm::test::Check(ecsm::test::FuzzInput({data, size}));
  return 0;
}
