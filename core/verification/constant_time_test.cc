// Under valgrind's memcheck, with every secret marked as undefined, a branch or an address that
// depends on one is an error.
#include <gtest/gtest.h>
#include <valgrind/memcheck.h>

#include <algorithm>
#include <set>

#include "harness/planted.h"
#include "harness/unit_test.h"
#include "harness/workload.h"
#include "kernels/kernel_set.h"

namespace ecsm::test {
namespace {

// valgrind has neither AVX-512 nor VPCLMULQDQ. The same source runs here on emulated lanes, and
// trace_test.cc takes those objects.
std::vector<NamedUnit> UnitsForValgrind() {
  std::vector<NamedUnit> units = ShippedUnits();
  std::erase_if(units, [](const NamedUnit& named) {
    return named.unit->backend == Backend::kIfma ||
           (named.unit->backend == Backend::kAvx2 && named.unit->needs_clmul);
  });
  for (const NamedUnit& emulated : EmulatedUnits()) units.push_back(emulated);
  return units;
}

// Not ProcessorRuns: valgrind runs ADX, but hides it from CPUID.
bool ValgrindRuns([[maybe_unused]] const Unit& unit) {
#if defined(__x86_64__)
  return unit.backend == Backend::kPortable || __builtin_cpu_supports("avx2");
#else
  return std::ranges::count(UnitsFor(unit.backend), &unit) > 0;
#endif
}

bool IsSecret(const Words& words) {
  Words undefined{};
  return VALGRIND_GET_VBITS(&words, &undefined, sizeof words) == 1 && undefined != Words{};
}

unsigned ErrorsIn(const Subject& subject, const KernelSeam& kernel) {
  Workload workload(subject);
  const ScopedSeams seams({
      .on_secret = [](auto bytes) { VALGRIND_MAKE_MEM_UNDEFINED(bytes.data(), bytes.size()); },
      .on_public = [](auto bytes) { VALGRIND_MAKE_MEM_DEFINED(bytes.data(), bytes.size()); },
      .kernel = kernel,
  });
  const unsigned before = VALGRIND_COUNT_ERRORS;
  workload.RunWhole();
  EXPECT_TRUE(workload.ok());
  return VALGRIND_COUNT_ERRORS - before;
}

class ConstantTime : public testing::TestWithParam<NamedUnit> {
  void SetUp() override { ASSERT_TRUE(RUNNING_ON_VALGRIND) << "Run this under valgrind."; }
};

TEST_P(ConstantTime, NoSecretDecidesABranchOrAnAddress) {
  const Unit& unit = *GetParam().unit;
  ASSERT_TRUE(ValgrindRuns(unit)) << "This processor cannot run the unit, so it is unchecked.";
  std::set<const Kernel*> followed;
  const auto follow = [&](const Kernel& kernel, std::span<Product> products, Team& team) {
    kernel.multiply(products, team);
    const auto tainted = [](const Product& product) { return IsSecret(product.x); };
    if (kernel.kind == ProductKind::kVerify) return;
    EXPECT_TRUE(std::ranges::all_of(products, tainted)) << "memcheck lost track of the secret";
    followed.insert(&kernel);
  };
  for (const Subject& subject : SecretSubjects(unit)) {
    SCOPED_TRACE(subject.Name());
    EXPECT_EQ(ErrorsIn(subject, follow), 0);
  }
  for (const Kernel& kernel : unit.kernels) {
    EXPECT_TRUE(kernel.kind == ProductKind::kVerify || followed.contains(&kernel))
        << "a kernel for " << Name(kernel.method.strategy) << " never ran";
  }
}

ECSM_ON_UNITS(ConstantTime, UnitsForValgrind());

// Every source of secrets must be marked: a parsed key, a generated one and a nonce.
void ExpectCaught(const KernelSeam& faulty) {
  for (const Subject& subject : SecretSubjects(*ShippedUnits().front().unit)) {
    if (subject.threads == 1) {
      EXPECT_GT(ErrorsIn(subject, faulty), 0) << subject.Name();
    }
  }
}

TEST(ConstantTimeCheck, CatchesAPlantedSecretBranch) { ExpectCaught(WithSecretBranch); }
TEST(ConstantTimeCheck, CatchesAPlantedSecretIndex) { ExpectCaught(WithSecretIndex); }

}  // namespace
}  // namespace ecsm::test
