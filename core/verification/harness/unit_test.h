// A fixture for tests that take one unit each.
#pragma once

#include <gtest/gtest.h>

#include "harness/subject.h"

namespace ecsm::test {

class UnitTest : public testing::TestWithParam<NamedUnit> {
 protected:
  void SetUp() override {
    if (!ProcessorRuns(GetParam())) GTEST_SKIP() << "This processor cannot run the unit.";
  }

  static const Unit& unit() { return *GetParam().unit; }
};

#define ECSM_ON_UNITS(suite, units) \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(units), testing::PrintToStringParamName())

}  // namespace ecsm::test
