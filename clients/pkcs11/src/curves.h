// The curves, as the API and as PKCS#11 name them.
#pragma once

#include "cryptoki.h"

namespace ecsm::pkcs11 {

struct Curve {
  std::string_view api_name;
  std::string_view parameters;  // CKA_EC_PARAMS: its object identifier, in DER.
  size_t field_bits;
  size_t order_bits;
  CK_KEY_TYPE key_type = CKK_EC;

  bool is_25519() const { return key_type != CKK_EC; }
  size_t field_bytes() const { return (field_bits + 7) / 8; }
  size_t signature_bytes() const { return 2 * ((order_bits + 7) / 8); }
};

// Both return null for a curve that they do not know.
const Curve* CurveNamed(std::string_view api_name);
const Curve* CurveWithParameters(std::string_view parameters);

}  // namespace ecsm::pkcs11
