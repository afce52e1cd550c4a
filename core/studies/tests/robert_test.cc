#include <thread>

#include "robert/multiplier.h"
#include "tests/edge_cases.h"

namespace ecsm::studies::robert {
namespace {

void ExpectRight(const StudyCurve& curve, const std::vector<Problem>& problems,
                 const Method& method, Crew crew) {
  Multiplier multiplier(curve, method);
  for (const Problem& problem : problems) {
    ASSERT_EQ(multiplier.Multiply(problem.k, problem.p, crew), problem.answer)
        << curve.name << ", sides " << static_cast<int>(method.sides) << ", " << method.threads()
        << " threads, width " << method.width << ", hand-over " << static_cast<int>(method.handover)
        << ", k = " << IntegerOf(problem.k).get_str(16);
  }
}

TEST(Robert, EveryFormRecodingAndHandoverMatchesOpenSsl) {
  using enum Handover;
  for (const CurveId id : {CurveId::kB233, CurveId::kB409, CurveId::kW255, CurveId::kQ255}) {
    const StudyCurve curve(id);
    const std::vector<Problem> problems = EdgeProblems(curve);
    for (const Sides sides : {Sides::kDoubling, Sides::kHalving, Sides::kBoth}) {
      if (sides != Sides::kDoubling && !curve.name.starts_with("B-")) continue;
      for (const int width : {kBinary, kNaf, 4, 5}) {
        Method method = {sides, false, width};
        ExpectRight(curve, problems, method, RealCrew(method.threads()));
        for (const Handover handover : {kMutex, kCondition, kBusyWait, kHeadStart}) {
          method = {sides, true, width, handover, 0.1, 0.62};
          ExpectRight(curve, problems, method, RealCrew(method.threads()));
        }
        ExpectRight(curve, problems, method, Crew::Model(2, {}));
      }
    }
  }
}

// Holds the producer back after a few points, until the addition thread starts on its rescue.
class StallingGroup final : public Group {
 public:
  explicit StallingGroup(const Group& group) : group_(group) {}

  Point Import(const Coordinates& p) const override { return group_.Import(p); }
  Coordinates Export(const Point& p) const override { return group_.Export(p); }
  void Add(Point& q, const Point& p, bool subtract) const override { group_.Add(q, p, subtract); }
  void Shift(Point& out, const Point& p, int count) const override {
    if (std::this_thread::get_id() != producer_) {
      released_ = true;
    } else if (++produced_ > 40) {
      while (!released_) std::this_thread::yield();
    }
    group_.Shift(out, p, count);
  }

 private:
  const Group& group_;
  std::thread::id producer_ = std::this_thread::get_id();
  mutable int produced_ = 0;
  mutable std::atomic<bool> released_ = false;
};

TEST(Robert, RescuesExactlyWhenTheProducerIsOvertaken) {
  StudyCurve curve(CurveId::kW255);
  const Problem problem = RandomProblems(curve, 1)[0];
  Crew crew = RealCrew(2);
  Multiplier patient(curve, {Sides::kDoubling, true, kNaf, Handover::kHeadStart, 1.0});
  EXPECT_EQ(patient.Multiply(problem.k, problem.p, crew), problem.answer);
  EXPECT_FALSE(patient.rescued());

  const StallingGroup stalling(*curve.group);
  curve.group = &stalling;
  Multiplier hasty(curve, {Sides::kDoubling, true, kNaf, Handover::kHeadStart, 0.1});
  Timeline timeline;
  EXPECT_EQ(hasty.Multiply(problem.k, problem.p, crew, &timeline), problem.answer);
  EXPECT_TRUE(hasty.rescued());
  EXPECT_EQ(timeline.Draw(1, Micros(1)).back(), 'R');
}

}  // namespace
}  // namespace ecsm::studies::robert
