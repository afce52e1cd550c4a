// OpenSSL as the independent judge of every multiplication.
#pragma once

#include <functional>
#include <string>

#include "common/groups.h"
#include "common/integers.h"

namespace ecsm::studies {

struct Reference {
  mpz_class order;
  // k G, for k in [0, order).
  std::function<Coordinates(const mpz_class& k)> multiple_of_generator;
};

// By a name such as "P-256".
Reference NistReference(const std::string& name);
Reference W255Reference();
// Works on the Weierstrass form of the curve, so it shares no formula with the quartic's group.
Reference Q255Reference();

}  // namespace ecsm::studies
