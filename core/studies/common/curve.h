// A curve as the studies see it, and multiplications on it whose answers are known.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/groups.h"
#include "common/reference.h"
#include "common/tau_naf.h"
#include "ecsm/backend.h"

namespace ecsm::studies {

struct StudyCurve {
  // On a back end that this processor has. Those above adx add nothing for one request.
  explicit StudyCurve(CurveId id, Backend backend = AvailableBackends().back());

  std::string name;
  const Group* group;
  Reference reference;
  int bits;                   // Of the order.
  std::optional<TauNaf> tau;  // On a Koblitz curve.
};

struct Problem {
  Number k;
  Point p;
  Coordinates answer;  // k p, by the reference.

  // Throws unless the result is the answer.
  void Check(const Coordinates& result) const;
};

// k times the point m G.
Problem MakeProblem(const StudyCurve& curve, const mpz_class& k, const mpz_class& m);
// Different scalars and points, the same in every run.
std::vector<Problem> RandomProblems(const StudyCurve& curve, int count);

}  // namespace ecsm::studies
