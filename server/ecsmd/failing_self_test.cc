// Linked into a copy of ecsmd in place of the core's self-test, as if the last curve went wrong.
#include "ecsm/self_test.h"

std::optional<std::string> ecsm::SelfTest(const Engine& /*engine*/, Curve curve) {
  if (curve != AllCurves().back().id) return std::nullopt;
  return "a planted fault";
}
