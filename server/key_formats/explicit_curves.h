// Recognizes a named curve that a key spells out in full.
#pragma once

#include <optional>
#include <string_view>

#include "ecsm/curve.h"

namespace ecsm::server {

// `der` is a SpecifiedECDomain. Its field, coefficients, base point and order, and its cofactor if
// it has one, must all be the curve's. They are compared, and never computed with.
std::optional<Curve> CurveOfExplicitParameters(std::string_view der);

}  // namespace ecsm::server
