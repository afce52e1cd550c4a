#include "key_formats/curve_names.h"

#include <openssl/obj_mac.h>

#include <array>

namespace ecsm::server {
namespace {

// In the order of the curves' numbers.
constexpr auto kNames = std::to_array<CurveNames>({
    {NID_X9_62_prime192v1},
    {NID_secp224r1},
    {NID_X9_62_prime256v1, "P-256", "ES256"},
    {NID_secp384r1, "P-384", "ES384"},
    {NID_secp521r1, "P-521", "ES512"},
    {NID_sect163r2},
    {NID_sect233r1},
    {NID_sect283r1},
    {NID_sect409r1},
    {NID_sect571r1},
    {NID_sect163k1},
    {NID_sect233k1},
    {NID_sect283k1},
    {NID_sect409k1},
    {NID_sect571k1},
    {NID_secp256k1, "secp256k1", "ES256K"},
    {NID_ED25519, "Ed25519", "EdDSA"},
    {NID_X25519, "X25519"},
});

}  // namespace

bool CurveNames::octet_keys() const { return nid == NID_ED25519 || nid == NID_X25519; }

const CurveNames& NamesOf(Curve curve) { return kNames.at(static_cast<size_t>(curve) - 1); }

std::optional<Curve> CurveOfNid(int nid) {
  for (const CurveInfo& curve : AllCurves()) {
    if (NamesOf(curve.id).nid == nid) return curve.id;
  }
  return std::nullopt;
}

std::optional<Curve> CurveOfJwk(std::string_view jwk_curve) {
  // Its name in the drafts of RFC 8812, which Azure Key Vault still writes.
  if (jwk_curve == "P-256K") jwk_curve = "secp256k1";
  for (const CurveInfo& curve : AllCurves()) {
    if (!jwk_curve.empty() && NamesOf(curve.id).jwk_curve == jwk_curve) return curve.id;
  }
  return std::nullopt;
}

}  // namespace ecsm::server
