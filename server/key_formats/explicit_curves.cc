#include "key_formats/explicit_curves.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/evp.h>

#include <array>
#include <map>
#include <string>

#include "key_formats/asn1_structures.h"
#include "key_formats/curve_names.h"
#include "support/openssl.h"

namespace ecsm::server {
namespace {

using Definition = std::array<std::string, 5>;

// Writers differ on whether a coefficient is as wide as the field.
std::string Unpadded(const ASN1_STRING* number) {
  const std::string_view bytes = asn1::Contents(number);
  return std::string(bytes.substr(std::min(bytes.find_first_not_of('\0'), bytes.size())));
}

Definition DefinitionOf(const asn1::SpecifiedEcDomain& domain) {
  return {Unpadded(domain.field), Unpadded(domain.curve->a), Unpadded(domain.curve->b),
          std::string(asn1::Contents(domain.base)), Unpadded(domain.order)};
}

// As OpenSSL writes the curve. Null if this OpenSSL lacks it.
asn1::Decoded<asn1::SpecifiedEcDomain> SpelledOut(Curve curve, const char* base_form) {
  const Owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free> context(
      EVP_PKEY_CTX_new_from_name(nullptr, "EC", nullptr));
  EVP_PKEY* made = nullptr;
  if (EVP_PKEY_paramgen_init(context.get()) != 1 ||
      EVP_PKEY_CTX_set_ec_paramgen_curve_nid(context.get(), NamesOf(curve).nid) != 1 ||
      EVP_PKEY_paramgen(context.get(), &made) != 1) {
    return nullptr;
  }
  const Owned<EVP_PKEY, EVP_PKEY_free> owner(made);
  EVP_PKEY_set_utf8_string_param(made, OSSL_PKEY_PARAM_EC_ENCODING, "explicit");
  EVP_PKEY_set_utf8_string_param(made, OSSL_PKEY_PARAM_EC_POINT_CONVERSION_FORMAT, base_form);
  std::string der(std::max(i2d_KeyParams(made, nullptr), 0), '\0');
  auto* out = reinterpret_cast<uint8_t*>(der.data());
  if (der.empty() || i2d_KeyParams(made, &out) <= 0) return nullptr;
  return asn1::Decode<asn1::SpecifiedEcDomain>(der);
}

std::map<Definition, Curve> NamedDefinitions() {
  std::map<Definition, Curve> named;
  for (const CurveInfo& curve : AllCurves()) {
    if (curve.form != CurveForm::kWeierstrass) continue;
    for (const char* base_form : {"uncompressed", "compressed"}) {
      if (const auto domain = SpelledOut(curve.id, base_form)) {
        named.emplace(DefinitionOf(*domain), curve.id);
      }
    }
  }
  return named;
}

}  // namespace

std::optional<Curve> CurveOfExplicitParameters(std::string_view der) {
  static const std::map<Definition, Curve> named = NamedDefinitions();
  const auto domain = asn1::Decode<asn1::SpecifiedEcDomain>(der);
  if (!domain) return std::nullopt;
  const auto found = named.find(DefinitionOf(*domain));
  if (found == named.end()) return std::nullopt;
  const long cofactor = Info(found->second).cofactor;
  if (domain->cofactor != nullptr && ASN1_INTEGER_get(domain->cofactor) != cofactor) {
    return std::nullopt;
  }
  return found->second;
}

}  // namespace ecsm::server
