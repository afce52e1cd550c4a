// Multiplications at the edges of the recodings, of the parts and of the group.
#pragma once

#include <gtest/gtest.h>

#include "common/crew.h"
#include "common/curve.h"
#include "ecsm/helper_pool.h"

namespace ecsm::studies {

inline std::vector<mpz_class> EdgeScalars(const mpz_class& order) {
  const int bits = BitLength(order);
  const mpz_class ones = (mpz_class(1) << (bits - 1)) - 1;
  RandomResidues random(order);
  return {0,
          1,
          2,
          3,
          order - 1,
          order - 2,
          order - 38,
          order / 2,
          order / 2 + 1,
          ones,
          ones + 1,
          ones / 3,
          ones >> bits / 2,
          random(),
          random()};
}

inline std::vector<Problem> EdgeProblems(const StudyCurve& curve) {
  std::vector<Problem> problems;
  for (const mpz_class& k : EdgeScalars(curve.reference.order)) {
    problems.push_back(MakeProblem(curve, k, 7));
  }
  return problems;
}

// Threads that never spin, so that any number of them make progress on a busy machine.
inline Crew RealCrew(int threads) {
  static const HelperPool pool(7, {});
  return Crew(pool.helpers().first(threads - 1), {});
}

}  // namespace ecsm::studies
