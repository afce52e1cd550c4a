#include "tests/edge_cases.h"
#include "wu/traces.h"

namespace ecsm::studies::wu {
namespace {

int Count(const std::string& trace, char operation) {
  return static_cast<int>(std::ranges::count(trace, operation));
}

// Trace itself holds each product against OpenSSL's.
TEST(Wu, ThePlainTraceGivesTheScalarAway) {
  const StudyCurve curve(CurveId::kP256);
  for (const Problem& problem : EdgeProblems(curve)) {
    const mpz_class k = IntegerOf(problem.k);
    for (int n = 0; n <= 8; ++n) {
      const Traces traces = Trace(curve, problem, n, PartMethod::kBinary);
      EXPECT_TRUE(ReadScalar(traces, 256) == k) << k.get_str(16) << ", n = " << n;
      const mpz_class top_part = k >> (256 - (256 >> n));
      EXPECT_EQ(Count(traces[0], 'D'), 256);
      EXPECT_EQ(Count(traces[0], 'A'), static_cast<int>(mpz_popcount(top_part.get_mpz_t())) + n);
    }
  }
}

TEST(Wu, TheProtectedTraceIsTheSameForAllScalarsAndFitsHisFormula) {
  const StudyCurve curve(CurveId::kP256Complete);
  const std::vector<Problem> problems = EdgeProblems(curve);
  for (int n = 0; n <= 8; ++n) {
    const Traces first = Trace(curve, problems[0], n, PartMethod::kAddAlways);
    EXPECT_EQ(Count(first[0], 'D'), 256);
    EXPECT_EQ(Count(first[0], 'A'), PredictedAdditions(256, n, PartMethod::kAddAlways));
    for (const Problem& problem : problems) {
      EXPECT_TRUE(Trace(curve, problem, n, PartMethod::kAddAlways) == first) << "n = " << n;
    }
  }
}

TEST(Wu, HisExampleJoins9And7And5And13Into38749) {
  StudyCurve curve(CurveId::kP256);
  curve.bits = 16;
  const Problem problem = MakeProblem(curve, 38749, 1);
  Execution execution(curve, {Topology::kHypercube, 4}, PartMethod::kBinary);
  execution.Load({&problem, 1}, 0);
  execution.RunModel({});
  const std::vector<int> multiples = {9, 7, 5, 13, 9 * 16, 151, 5 * 16, 93, 151 * 256, 38749};
  for (int step = 0; step < std::ssize(multiples); ++step) {
    EXPECT_EQ(curve.group->Export(execution.result(step)),
              curve.reference.multiple_of_generator(multiples[step]));
  }
}

}  // namespace
}  // namespace ecsm::studies::wu
