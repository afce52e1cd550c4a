// What ASN.1 and JOSE call each curve.
#pragma once

#include <optional>
#include <string_view>

#include "ecsm/curve.h"

namespace ecsm::server {

struct CurveNames {
  int nid;  // OpenSSL's number for the object identifier.
  // The rest is empty where JOSE has none.
  std::string_view jwk_curve = {};
  std::string_view jws_algorithm = {};

  // RFC 8410 and RFC 8037: keys are plain 32-byte strings, not scalars and SEC 1 points.
  bool octet_keys() const;
};

const CurveNames& NamesOf(Curve curve);

// Only curves that the core has.
std::optional<Curve> CurveOfNid(int nid);
std::optional<Curve> CurveOfJwk(std::string_view jwk_curve);

}  // namespace ecsm::server
