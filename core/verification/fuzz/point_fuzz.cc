// A string is accepted exactly when OpenSSL finds that it spells a point of the subgroup.
#include "ecsm/engine.h"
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

void Check(const FuzzInput& input) {
  static const Engine kEngine;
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
