// The public facts and names of curves, hashes, strategies, operations and back ends.
#include <array>

#include "ecsm/backend.h"
#include "ecsm/curve.h"
#include "ecsm/operations.h"
#include "ecsm/strategy.h"

namespace ecsm {
namespace {

constexpr CurveInfo Describe(Curve id, std::string_view name, std::string_view sec_name,
                             size_t field_bits, size_t order_bits, unsigned cofactor) {
  const Hash hash = order_bits <= 256   ? Hash::kSha256
                    : order_bits <= 384 ? Hash::kSha384
                                        : Hash::kSha512;
  return {id,
          name,
          sec_name,
          (field_bits + 7) / 8,
          (order_bits + 7) / 8,
          order_bits,
          cofactor,
          order_bits < 224,
          hash};
}

constexpr CurveInfo Describe25519(Curve id, std::string_view name, std::string_view sec_name,
                                  CurveForm form) {
  CurveInfo info = Describe(id, name, sec_name, 255, 253, 8);
  info.default_hash = Hash::kSha512;
  info.form = form;
  return info;
}

constexpr std::array kCurves = {
    Describe(Curve::kP192, "P-192", "secp192r1", 192, 192, 1),
    Describe(Curve::kP224, "P-224", "secp224r1", 224, 224, 1),
    Describe(Curve::kP256, "P-256", "secp256r1", 256, 256, 1),
    Describe(Curve::kP384, "P-384", "secp384r1", 384, 384, 1),
    Describe(Curve::kP521, "P-521", "secp521r1", 521, 521, 1),
    Describe(Curve::kB163, "B-163", "sect163r2", 163, 163, 2),
    Describe(Curve::kB233, "B-233", "sect233r1", 233, 233, 2),
    Describe(Curve::kB283, "B-283", "sect283r1", 283, 282, 2),
    Describe(Curve::kB409, "B-409", "sect409r1", 409, 409, 2),
    Describe(Curve::kB571, "B-571", "sect571r1", 571, 570, 2),
    Describe(Curve::kK163, "K-163", "sect163k1", 163, 163, 2),
    Describe(Curve::kK233, "K-233", "sect233k1", 233, 232, 4),
    Describe(Curve::kK283, "K-283", "sect283k1", 283, 281, 4),
    Describe(Curve::kK409, "K-409", "sect409k1", 409, 407, 4),
    Describe(Curve::kK571, "K-571", "sect571k1", 571, 570, 4),
    Describe(Curve::kSecp256k1, "secp256k1", "secp256k1", 256, 256, 1),
    Describe25519(Curve::kEd25519, "Ed25519", "ed25519", CurveForm::kEdwards),
    Describe25519(Curve::kX25519, "X25519", "x25519", CurveForm::kMontgomery),
};

}  // namespace

std::span<const CurveInfo> AllCurves() { return kCurves; }
const CurveInfo& Info(Curve curve) { return kCurves.at(static_cast<size_t>(curve) - 1); }

std::string_view Name(Backend backend) {
  constexpr std::array kNames = {"portable", "adx", "avx2", "ifma", "arm64"};
  return kNames.at(static_cast<size_t>(backend));
}

std::string_view Name(Hash hash) {
  constexpr std::array kNames = {"SHA-1", "SHA-224", "SHA-256", "SHA-384", "SHA-512"};
  return kNames.at(static_cast<size_t>(hash) - 1);
}

size_t DigestBytes(Hash hash) {
  constexpr std::array<size_t, 5> kBytes = {20, 28, 32, 48, 64};
  return kBytes.at(static_cast<size_t>(hash) - 1);
}

std::string_view Name(Operation operation) {
  constexpr std::array kNames = {"generate_key", "ecdh", "sign", "verify"};
  return kNames.at(static_cast<size_t>(operation));
}

Status CheckOffered(Curve curve, Operation operation) {
  const CurveForm form = Info(curve).form;
  if (form == CurveForm::kEdwards && operation == Operation::kEcdh) {
    return Status::Invalid("curve", "is Ed25519, which is for signatures; use X25519 for ECDH");
  }
  if (form == CurveForm::kMontgomery &&
      (operation == Operation::kSign || operation == Operation::kVerify)) {
    return Status::Invalid("curve", "is X25519, which is for ECDH; use Ed25519 for signatures");
  }
  return {};
}

std::string_view Name(Strategy strategy) {
  constexpr std::array kNames = {"sequential",   "lanes",         "producer_addition",
                                 "partition",    "halve_and_add", "producer_halving",
                                 "double_halve", "four_thread",   "two_way"};
  return kNames.at(static_cast<size_t>(strategy) - 1);
}

}  // namespace ecsm
