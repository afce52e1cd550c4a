#include "ecsm/self_test.h"

#include <gtest/gtest.h>

#include "harness/seams.h"
#include "harness/unit_test.h"

namespace ecsm::test {
namespace {

TEST(SelfTest, PassesOnEveryBackend) {
  for (const Backend backend : AvailableBackends()) {
    const Engine engine = *Engine::Create(backend);
    for (const Curve curve : BuiltCurves()) {
      EXPECT_EQ(SelfTest(engine, curve).value_or(""), "") << Name(backend);
    }
  }
}

using SelfTestOf = UnitTest;

// Spoils one kernel at a time, in its last lane only.
TEST_P(SelfTestOf, NoticesAFaultInAnyOneKernel) {
  const Engine engine = EngineOn(unit());
  for (const Kernel& victim : unit().kernels) {
    const auto faulty = [&](const Kernel& kernel, std::span<Product> products, Team& team) {
      const size_t lane = kernel.method.lanes - 1;
      if (&kernel == &victim && lane < products.size()) products[lane].k[1] ^= 0x20;
      kernel.multiply(products, team);
    };
    const ScopedSeams seams({.kernel = faulty});
    EXPECT_TRUE(SelfTest(engine, unit().curve)) << Name(victim.method.strategy);
  }
}

ECSM_ON_UNITS(SelfTestOf, FastUnits());

TEST_P(SelfTestOf, NoticesACheckThatPassesOrFailsAnything) {
  if (unit().sums == nullptr) return;
  using Sum = decltype(SumFunctions::cancel_generator);
  for (const Sum faulty :
       {Sum([](PointRows rows, auto) { return (ColumnSet{1} << rows.columns) - 1; }),
        Sum([](PointRows, auto) { return ColumnSet{0}; })}) {
    SumFunctions sums = *unit().sums;
    sums.cancel_generator = faulty;
    Unit changed = unit();
    changed.sums = &sums;
    EXPECT_TRUE(SelfTest(EngineOn(changed), unit().curve));
  }
}

TEST(SelfTest, NoticesAVerifierThatAcceptsAnything) {
  const Unit& unit = *ShippedUnits().front().unit;
  const auto credulous = [](const Kernel& kernel, std::span<Product> products, Team& team) {
    kernel.multiply(products, team);
    if (kernel.method.strategy != Strategy::kPartition) return;
    for (Product& product : products) product.ok = true;
  };
  const ScopedSeams seams({.kernel = credulous});
  EXPECT_EQ(SelfTest(EngineOn(unit), unit.curve),
            std::string(Info(unit.curve).name) + ": verify by partition gave a wrong answer");
}

}  // namespace
}  // namespace ecsm::test
