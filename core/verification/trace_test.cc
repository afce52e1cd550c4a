// The objects that valgrind cannot run, stepped through with different secrets. The instructions,
// their addresses in memory and the masks on those must be the same.
#include <gmock/gmock.h>

#include <algorithm>

#include "harness/disassembly.h"
#include "harness/planted.h"
#include "harness/random_numbers.h"
#include "harness/tracer.h"
#include "harness/unit_test.h"
#include "harness/workload.h"
#include "kernels/kernel_set.h"
#include "scheme/numbers.h"

namespace ecsm::test {
namespace {

using testing::ContainsRegex;

void Unchanged(const Kernel& kernel, std::span<Product> products, Team& team) {
  kernel.multiply(products, team);
}

// Where the two traces first differ, or nothing.
std::string FirstDifference(const std::vector<std::vector<Step>>& traces, size_t fewest_steps) {
  if (traces.size() != 2 || traces[0].size() < fewest_steps) return "the unit did not run";
  const auto [step, other] = std::ranges::mismatch(traces[0], traces[1]);
  if (step == traces[0].end()) return "";
  const bool branched = step->address != other->address;
  return (branched ? "a branch at " : "an address at ") +
         Disassembly::OfThisProgram().Describe((branched ? step - 1 : step)->address);
}

std::string FirstDifference(const Subject& subject, const KernelSeam& run) {
  const bool by_tree = subject.operation == Operation::kGenerateKey && subject.method.lanes > 1;
  Workload workload(subject, subject.method.lanes * (by_tree ? kManyVectors : 1));
  Seams seams = workload.SamePublicValues();
  std::vector<std::vector<Step>> traces;
  traces.reserve(2);
  seams.kernel = [&](const Kernel& kernel, std::span<Product> products, Team& team) {
    const auto work = [&] { run(kernel, products, team); };
    traces.push_back(Trace(std::cref(work)));  // A copy on the heap would move between runs.
  };
  const ScopedSeams scope(seams);
  for (const uint64_t seed : {Workload::kTinyKeys, uint64_t{2}}) {
    workload.Seed(seed);
    workload.RunWhole();
  }
  return FirstDifference(traces, 1000);
}

// The rest of a signature, on the least numbers and on large random ones.
std::string FirstDifferenceModuloTheOrder(const CurveFunctions& functions) {
  RandomNumbers random;
  const Number order{functions.order};
  std::array<Words, 3> secrets;
  const auto work = [&] {
    functions.mul_add(secrets[0], secrets[1], secrets[2], secrets[0]);
    if (functions.invert_all != nullptr) functions.invert_all(secrets);
  };
  std::vector<std::vector<Step>> traces;
  traces.reserve(2);
  for (const bool least : {true, false}) {
    for (Words& secret : secrets) {
      const Number below{random.Runs(order.BitLengthVartime() - 2)};
      secret = (least ? Number::Of(1) : order - Number::Of(1) - below).words;
    }
    traces.push_back(Trace(std::cref(work)));
  }
  return FirstDifference(traces, 100);
}

// On zeros and on other bytes, with messages of one and of several blocks.
std::string FirstDifferenceInHashing(const HashFunctions& hashes) {
  std::array<uint8_t, 160> secret;
  std::array<uint8_t, 128> out;
  const std::array jobs = {HashJob{{secret}, out.data()},
                           HashJob{{ByteView(secret).first(20)}, out.data()}};
  const auto work = [&] {
    hashes.sha512(jobs);
    for (const Hash hash : {Hash::kSha256, Hash::kSha384}) hashes.first_candidates(hash, 48, jobs);
  };
  std::vector<std::vector<Step>> traces;
  traces.reserve(2);
  for (const size_t step : {0, 101}) {
    for (size_t i = 0; i < secret.size(); ++i) secret[i] = static_cast<uint8_t>((i + 1) * step);
    traces.push_back(Trace(std::cref(work)));
  }
  return FirstDifference(traces, 1000);
}

std::vector<NamedUnit> UnitsBeyondValgrind() {
  std::vector<NamedUnit> units = ShippedUnits();
  std::erase_if(units, [](const NamedUnit& named) {
    return named.unit->backend != Backend::kIfma && !named.unit->needs_clmul;
  });
  return units;
}

using Traces = UnitTest;

TEST_P(Traces, AreTheSameForDifferentSecrets) {
  for (const Subject& subject : SecretSubjects(unit())) {
    // Signing uses the kernel of key generation.
    if (subject.operation == Operation::kSign) continue;
    EXPECT_EQ(FirstDifference(subject, Unchanged), "") << subject.Name();
  }
  if (unit().functions == nullptr) return;
  EXPECT_EQ(FirstDifferenceModuloTheOrder(*unit().functions), "");
}

ECSM_ON_UNITS(Traces, UnitsBeyondValgrind());

// Every unit that has them has the same.
TEST(HashTraces, AreTheSameForDifferentSecrets) {
  for (const Unit* unit : UnitsFor(Backend::kIfma)) {
    if (unit->hashes == nullptr) continue;
    EXPECT_EQ(FirstDifferenceInHashing(*unit->hashes), "");
    return;
  }
  GTEST_SKIP() << "This needs AVX-512.";
}

std::string DifferenceWith(const KernelSeam& faulty) {
  const std::vector<Subject> subjects = SecretSubjects(*ShippedUnits().front().unit);
  const auto ecdh = std::ranges::find(subjects, Operation::kEcdh, &Subject::operation);
  return FirstDifference(*ecdh, faulty);
}

// What a compiler makes of a blend, if it is allowed to.
__attribute__((target("avx512f"))) void WithSecretLoadMask(const Kernel& kernel,
                                                           std::span<Product> products,
                                                           Team& team) {
  const auto mask = static_cast<uint8_t>(products[0].k[0]);
  asm volatile("vmovdqu64 %0, %%zmm0%{%1%}" : : "m"(products[0]), "Yk"(mask) : "xmm0");
  kernel.multiply(products, team);
}

TEST(TraceCheck, CatchesAPlantedSecretBranch) {
  EXPECT_THAT(DifferenceWith(WithSecretBranch), ContainsRegex("a branch at .*WithSecretBranch"));
}

TEST(TraceCheck, CatchesAPlantedSecretIndex) {
  EXPECT_THAT(DifferenceWith(WithSecretIndex), ContainsRegex("an address at .*WithSecretIndex"));
}

TEST(TraceCheck, CatchesAPlantedBranchModuloTheOrder) {
  CurveFunctions functions = *ShippedUnits().front().unit->functions;
  functions.invert_all = [](std::span<Words> values) {
    for (volatile uint64_t rest = values[1][2]; rest != 0;) rest = rest >> 1;
  };
  EXPECT_THAT(FirstDifferenceModuloTheOrder(functions), ContainsRegex("a branch at"));
}

TEST(TraceCheck, CatchesAPlantedLoadUnderASecretMask) {
  if (AvailableBackends().back() != Backend::kIfma) GTEST_SKIP() << "This needs AVX-512.";
  EXPECT_THAT(DifferenceWith(WithSecretLoadMask),
              ContainsRegex("an address at .*WithSecretLoadMask"));
}

}  // namespace
}  // namespace ecsm::test
