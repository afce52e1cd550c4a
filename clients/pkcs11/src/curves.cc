#include "curves.h"

#include <algorithm>
#include <array>

namespace ecsm::pkcs11 {
namespace {

using namespace std::string_view_literals;

// SEC 2, RFC 5480 and RFC 8410.
constexpr auto kCurves = std::to_array<Curve>({
    {"CURVE_P192", "\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x01"sv, 192, 192},
    {"CURVE_P224", "\x06\x05\x2b\x81\x04\x00\x21"sv, 224, 224},
    {"CURVE_P256", "\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07"sv, 256, 256},
    {"CURVE_P384", "\x06\x05\x2b\x81\x04\x00\x22"sv, 384, 384},
    {"CURVE_P521", "\x06\x05\x2b\x81\x04\x00\x23"sv, 521, 521},
    {"CURVE_B163", "\x06\x05\x2b\x81\x04\x00\x0f"sv, 163, 163},
    {"CURVE_B233", "\x06\x05\x2b\x81\x04\x00\x1b"sv, 233, 233},
    {"CURVE_B283", "\x06\x05\x2b\x81\x04\x00\x11"sv, 283, 282},
    {"CURVE_B409", "\x06\x05\x2b\x81\x04\x00\x25"sv, 409, 409},
    {"CURVE_B571", "\x06\x05\x2b\x81\x04\x00\x27"sv, 571, 570},
    {"CURVE_K163", "\x06\x05\x2b\x81\x04\x00\x01"sv, 163, 163},
    {"CURVE_K233", "\x06\x05\x2b\x81\x04\x00\x1a"sv, 233, 232},
    {"CURVE_K283", "\x06\x05\x2b\x81\x04\x00\x10"sv, 283, 281},
    {"CURVE_K409", "\x06\x05\x2b\x81\x04\x00\x24"sv, 409, 407},
    {"CURVE_K571", "\x06\x05\x2b\x81\x04\x00\x26"sv, 571, 570},
    {"CURVE_SECP256K1", "\x06\x05\x2b\x81\x04\x00\x0a"sv, 256, 256},
    {"CURVE_ED25519", "\x06\x03\x2b\x65\x70"sv, 255, 253, CKK_EC_EDWARDS},
    {"CURVE_X25519", "\x06\x03\x2b\x65\x6e"sv, 255, 253, CKK_EC_MONTGOMERY},
});

// Programs also ask for the last two by PKCS#11's names, and OpenSC by OpenPGP's identifiers.
constexpr auto kOtherParameters = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"\023\014edwards25519", "CURVE_ED25519"},
    {"\023\012curve25519", "CURVE_X25519"},
    {"\x06\x09\x2b\x06\x01\x04\x01\xda\x47\x0f\x01", "CURVE_ED25519"},
    {"\x06\x0a\x2b\x06\x01\x04\x01\x97\x55\x01\x05\x01", "CURVE_X25519"},
});

}  // namespace

const Curve* CurveNamed(std::string_view api_name) {
  const auto* found = std::ranges::find(kCurves, api_name, &Curve::api_name);
  return found == kCurves.end() ? nullptr : found;
}

const Curve* CurveWithParameters(std::string_view parameters) {
  for (const auto& [other, name] : kOtherParameters) {
    if (parameters == other) return CurveNamed(name);
  }
  const auto* found = std::ranges::find(kCurves, parameters, &Curve::parameters);
  return found == kCurves.end() ? nullptr : found;
}

}  // namespace ecsm::pkcs11
