// The experiment that the paper leaves out: a whole scalar multiplication in which every field
// product is one of arruda/multiplier.h.
#pragma once

#include "arruda/multiplier.h"
#include "common/curve.h"

namespace ecsm::studies::arruda {

class ThreadedCurve {
 public:
  // In: P-384 or P-521, and a crew of method.threads that outlives this.
  ThreadedCurve(CurveId id, const Method& method, Crew& crew);

  // k p by the width-5 NAF, on the core's Jacobian formulas.
  Coordinates Multiply(const Number& k, const Coordinates& p);

 private:
  StudyCurve curve_;
  Multiplier multiplier_;
  Crew& crew_;
};

}  // namespace ecsm::studies::arruda
