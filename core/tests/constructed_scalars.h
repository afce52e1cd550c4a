// Scalars of a Weierstrass curve that random tests never reach.
#pragma once

#include <vector>

#include "oracle.h"

namespace ecsm::test {

// Near 0, near the order, around powers of two, and those that make a window add equal points.
std::vector<Big> ConstructedScalars(const CurveInfo& curve, const Big& order);

}  // namespace ecsm::test
