#include "partition/execution.h"
#include "tests/edge_cases.h"

namespace ecsm::studies {
namespace {

TEST(Partition, EveryLayoutMatchesOpenSslOnGunnersTenCurves) {
  using enum Topology;
  constexpr Layout kLayouts[] = {{kIndependent, 1}, {kIndependent, 4}, {kHypercube, 2},
                                 {kHypercube, 8},   {kHypercube, 32},  {kTree, 3},
                                 {kTree, 7},        {kChain, 2},       {kChain, 5}};
  for (int id = 0; id <= static_cast<int>(CurveId::kK571); ++id) {
    const StudyCurve curve(static_cast<CurveId>(id));
    const std::vector<Problem> problems = EdgeProblems(curve);
    for (Layout layout : kLayouts) {
      for (const size_t jobs : {size_t{1}, problems.size()}) {
        SCOPED_TRACE(curve.name + ", topology " +
                     std::to_string(static_cast<int>(layout.topology)) + ", " +
                     std::to_string(layout.ranks) + " ranks");
        layout.jobs = static_cast<int>(jobs);
        Execution execution(curve, layout, PartMethod::kWindowNaf);
        execution.Load(problems, problems.size() - 1);
        execution.RunModel({});
        EXPECT_NO_THROW(execution.Check());
        if (layout.ranks > 8) continue;
        execution.Load(problems, 4);
        Crew crew = RealCrew(layout.ranks);
        execution.RunOn(crew);
        EXPECT_NO_THROW(execution.Check());
      }
    }
  }
}

TEST(Partition, ARunThatDidNotHappenFailsTheCheck) {
  const StudyCurve curve(CurveId::kP192);
  const Problem problem = MakeProblem(curve, 0, 1);
  Execution execution(curve, {Topology::kChain, 2}, PartMethod::kWindowNaf);
  execution.Load({&problem, 1}, 0);
  execution.RunModel({});
  execution.Load({&problem, 1}, 0);
  EXPECT_THROW(execution.Check(), std::runtime_error);
}

// With messages that dwarf the work, the model's time counts those on the longest path.
TEST(Partition, TheModelChargesEachMessageOnTheLongestPath) {
  const StudyCurve curve(CurveId::kP192);
  const std::vector<Problem> problems = RandomProblems(curve, 1);
  const auto messages = [&](const Layout& layout) {
    constexpr std::chrono::hours kLatency(1);
    Execution execution(curve, layout, PartMethod::kWindowNaf);
    execution.Load(problems, 0);
    return static_cast<int>(execution.RunModel(kLatency) / kLatency);
  };
  EXPECT_EQ(messages({Topology::kHypercube, 8}), 1 + 3);
  EXPECT_EQ(messages({Topology::kTree, 15}), 1 + 3 + 1);
  EXPECT_EQ(messages({Topology::kChain, 8}), 7 + 1);
}

}  // namespace
}  // namespace ecsm::studies
