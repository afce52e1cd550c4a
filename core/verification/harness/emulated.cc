#include "harness/subject.h"

namespace ecsm {

#define ECSM_EACH_UNIT(name) extern const Unit name;
#include "emulated_units.inc"
#undef ECSM_EACH_UNIT

std::vector<test::NamedUnit> test::EmulatedUnits() {
  return {
#define ECSM_EACH_UNIT(name) {#name, &(name)},
#include "emulated_units.inc"  // NOLINT(readability-duplicate-include)
#undef ECSM_EACH_UNIT
  };
}

}  // namespace ecsm
