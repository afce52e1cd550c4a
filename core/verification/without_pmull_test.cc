// An ARM64 processor without PMULL, such as a Raspberry Pi 4's. qemu has none, so the linker puts
// this getauxval in place of the C library's.
#include <gtest/gtest.h>
#include <sys/auxv.h>

#include "harness/subject.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's --wrap chooses this name.
extern "C" uint64_t __wrap_getauxval(uint64_t type) {
  return type == AT_HWCAP ? HWCAP_FP | HWCAP_ASIMD : 0;
}

namespace ecsm::test {
namespace {

TEST(WithoutPmull, OnlyBinaryCurvesFallBackToThePortableCode) {
  ASSERT_EQ(AvailableBackends().back(), Backend::kArm64);
  for (const NamedUnit& named : ShippedUnits()) {
    EXPECT_EQ(ProcessorRuns(named), !named.name.ends_with("_pmull")) << named;
  }
}

}  // namespace
}  // namespace ecsm::test
