// The three multiplications of Faz-Hernandez and Lopez (2016) on P-384, with their parameters and
// the complete formulas throughout. Scalars are below the order.
#pragma once

#include "common/group.h"

namespace ecsm::studies::faz_hernandez {

struct Methods {
  const char* field;
  Coordinates (*variable_point)(const Number& k, const Coordinates& p);                 // k p.
  Coordinates (*fixed_point)(const Number& k);                                          // k G.
  Coordinates (*double_point)(const Number& k, const Number& l, const Coordinates& q);  // kG + lq.
};

// On the core's 64-bit field, which shows what the formulas cost without the vectors.
extern const Methods methods_portable;
extern const Methods methods_adx;  // On x86-64 only, like the next.
extern const Methods methods_two_way;

}  // namespace ecsm::studies::faz_hernandez
