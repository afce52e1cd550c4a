#include "common/sequential.h"
#include "tests/edge_cases.h"

namespace ecsm::studies {
namespace {

TEST(Groups, AddEqualOppositeAndNeutralPointsOnEveryBackend) {
  for (const Backend backend : {Backend::kPortable, AvailableBackends().back()}) {
    for (size_t id = 0; id < Groups().size(); ++id) {
      const StudyCurve curve(static_cast<CurveId>(id), backend);
      SCOPED_TRACE(curve.name);
      const Group& group = *curve.group;
      const auto& multiple = curve.reference.multiple_of_generator;
      const Point p = group.Import(multiple(5));
      Point sum = group.Neutral();
      group.Add(sum, p, false);
      EXPECT_EQ(group.Export(sum), multiple(5));
      group.Add(sum, p, false);
      EXPECT_EQ(group.Export(sum), multiple(10));
      group.Add(sum, Point(sum), false);
      group.Add(sum, group.Neutral(), false);
      group.Add(sum, p, true);
      EXPECT_EQ(group.Export(sum), multiple(15));
      group.Add(sum, Point(sum), true);
      EXPECT_EQ(group.Export(sum), Coordinates());
    }
  }
}

TEST(Recode, GivesNonAdjacentDigitsThatSumToTheScalar) {
  for (const mpz_class& k : EdgeScalars(W255Reference().order)) {
    for (const int width : {kBinary, kNaf, 4, 5}) {
      const Digits digits = Recode(NumberOf(k), 0, 256, width);
      mpz_class sum;
      for (int i = 0, next_allowed = 0; i < std::ssize(digits); ++i) {
        if (digits[i] == 0) continue;
        EXPECT_GE(i, std::exchange(next_allowed, i + width));
        EXPECT_LT(std::abs(digits[i]) / 2, static_cast<int>(TableSize(width)));
        sum += mpz_class(digits[i]) << i;
      }
      EXPECT_TRUE(sum == k) << k.get_str(16) << ", width " << width;
    }
  }
}

TEST(Problem, RefusesAWrongProduct) {
  const StudyCurve curve(CurveId::kP256);
  const Problem problem = MakeProblem(curve, 2, 3);
  problem.Check(curve.reference.multiple_of_generator(6));
  EXPECT_THROW(problem.Check(curve.reference.multiple_of_generator(curve.reference.order - 6)),
               std::runtime_error);
}

}  // namespace
}  // namespace ecsm::studies
