// Parsing and validating keys (SEC 1, sections 2.3 and 3.2).
#include "ecsm/keys.h"

#include "kernels/kernel_set.h"
#include "scheme/curve25519.h"
#include "scheme/key_maker.h"
#include "scheme/numbers.h"

namespace ecsm {
namespace {

constexpr uint8_t kEvenY = 2;
constexpr uint8_t kOddY = 3;
constexpr uint8_t kUncompressed = 4;

}  // namespace

Result<PrivateKey> PrivateKey::Parse(Curve curve, ByteView scalar) {
  if (Info(curve).form != CurveForm::kWeierstrass) {
    return curve25519::ParsePrivateKey(Info(curve), scalar);
  }
  static const KernelSet kPortable(UnitsFor(Backend::kPortable));
  if (scalar.size() != Info(curve).order_bytes) {
    return Status::Invalid("scalar", "must be exactly as wide as the curve's order");
  }
  PrivateKey key = KeyMaker::Private(curve, scalar);
  MarkSecret(key.Reveal().data(), scalar.size());
  bool in_range = false;
  [&]() ECSM_NOINLINE {
    Words k = FromBigEndian(key.Reveal());
    // Public: the caller is told, and a key that is refused is never used.
    in_range = Declassify(IsNonzeroBelow(k, kPortable.functions(curve).order));
    Wipe(&k, sizeof k);  // The top of this frame is where WipeStack keeps its own.
  }();
  WipeStack(512);
  if (!in_range) return Status::Invalid("scalar", "must be above zero and below the curve's order");
  return key;
}

PrivateKey KeyMaker::Private(const CurveInfo& curve, const Words& scalar) {
  SecretBytes bytes;
  ToBigEndian(scalar, bytes.Extend(curve.order_bytes));
  return {curve.id, std::move(bytes)};
}

PublicKey KeyMaker::Public(const CurveInfo& curve, const Words& x, const Words& y) {
  PublicKey key(curve.id);
  key.point_.Append(kUncompressed);
  ToBigEndian(x, key.point_.Extend(curve.field_bytes));
  ToBigEndian(y, key.point_.Extend(curve.field_bytes));
  MarkPublic(key.point().data(), key.point().size());
  return key;
}

PublicKey KeyMaker::Public(Curve curve, ByteView point, const Encoding25519& edwards_x) {
  PublicKey key(curve);
  key.point_.Append(point);
  key.edwards_x_ = edwards_x;
  MarkPublic(key.point().data(), key.point().size());
  MarkPublic(key.edwards_x_.data(), key.edwards_x_.size());
  return key;
}

PlainPoint PointOf(const PublicKey& key) {
  const CurveInfo& curve = Info(key.curve());
  if (curve.form != CurveForm::kWeierstrass) {
    return curve25519::PointOf(curve, key.point(), KeyMaker::EdwardsX(key));
  }
  return {FromBigEndian(key.point().subspan(1, curve.field_bytes)),
          FromBigEndian(key.point().last(curve.field_bytes))};
}

void LoadPoint(const PublicKey& key, Product& product) {
  const PlainPoint point = PointOf(key);
  product.x = point.x;
  product.y = point.y;
}

Result<PublicKey> ParsePointVartime(const CurveInfo& curve, const CurveFunctions& functions,
                                    ByteView point) {
  const auto invalid = [](std::string_view cause) { return Status::Invalid("point", cause); };
  if (point.empty()) return invalid("is empty");
  if (point.size() == 1 && point[0] == 0) return invalid("is the point at infinity");
  const bool compressed = point[0] == kEvenY || point[0] == kOddY;
  if (!compressed && point[0] != kUncompressed) {
    return invalid("must start with 02, 03 or 04, as a SEC 1 point does");
  }
  if (point.size() != 1 + (compressed ? 1 : 2) * curve.field_bytes) {
    return invalid("has the wrong length for the curve");
  }
  const Words x = FromBigEndian(point.subspan(1, curve.field_bytes));
  Words y = FromBigEndian(point.last(curve.field_bytes));
  const std::string_view fault =
      compressed ? functions.decompress(x, point[0] == kOddY, y) : functions.validate(x, y);
  if (!fault.empty()) return invalid(fault);
  return KeyMaker::Public(curve, x, y);
}

}  // namespace ecsm
