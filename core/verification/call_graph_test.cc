// What the code that is given secrets can reach, read from the machine code without running it.
#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "harness/disassembly.h"
#include "harness/unit_test.h"

namespace ecsm {

#define ECSM_EACH_UNIT(name) extern const Unit name;
#include "uninlined_units.inc"
#undef ECSM_EACH_UNIT

namespace test {
namespace {

using testing::IsEmpty;
using testing::Not;

// The way in for secret scalars or, with `secret` false, for verification.
std::vector<uintptr_t> Entries(const Unit& unit, bool secret) {
  std::vector<uintptr_t> entries;
  for (const Kernel& kernel : unit.kernels) {
    if ((kernel.kind != ProductKind::kVerify) != secret) continue;
    entries.push_back(reinterpret_cast<uintptr_t>(kernel.multiply));
  }
  if (secret && unit.functions != nullptr) {
    entries.push_back(reinterpret_cast<uintptr_t>(unit.functions->mul_add));
    entries.push_back(reinterpret_cast<uintptr_t>(unit.functions->invert_all));
  }
  if (secret && unit.hashes != nullptr) {
    entries.push_back(reinterpret_cast<uintptr_t>(unit.hashes->sha512));
    entries.push_back(reinterpret_cast<uintptr_t>(unit.hashes->first_candidates));
  }
  std::erase(entries, 0);
  return entries;
}

// The valgrind check would see a secret reach the tables of these.
bool HalvesThePublicPoint(const Function& function) {
  return function.name.find("HalveVartime<") != std::string::npos ||
         function.name.find("FirstHalfVartime<") != std::string::npos;
}

// The names of the reachable functions that are `suspect`.
std::set<std::string> Suspects(std::vector<uintptr_t> pending, bool (*suspect)(const Function&)) {
  std::set<const Function*> seen;
  std::set<std::string> suspects;
  while (!pending.empty()) {
    const Function* const function = Disassembly::OfThisProgram().FunctionAt(pending.back());
    pending.pop_back();
    if (function == nullptr || !seen.insert(function).second) continue;
    if (HalvesThePublicPoint(*function)) continue;
    if (suspect(*function)) suspects.insert(function->name);
    pending.insert(pending.end(), function->references.begin(), function->references.end());
  }
  return suspects;
}

bool IsVartime(const Function& function) {
  return function.name.find("Vartime") != std::string::npos;
}
bool HasLeakyInstruction(const Function& function) { return function.has_leaky_instruction; }

class CallGraph : public testing::TestWithParam<NamedUnit> {};

TEST_P(CallGraph, LeadsFromASecretToNoVariableTimeFunction) {
  EXPECT_THAT(Suspects(Entries(*GetParam().unit, true), IsVartime), IsEmpty());
}

TEST_P(CallGraph, LeadsFromASecretToNoGatherScatterOrBitExtraction) {
  EXPECT_THAT(Suspects(Entries(*GetParam().unit, true), HasLeakyInstruction), IsEmpty());
}

// Inlining hides a function's name, so the shipped units alone would not do.
std::vector<NamedUnit> UninlinedUnits() {
  return {
#define ECSM_EACH_UNIT(name) {#name, &(name)},
#include "uninlined_units.inc"  // NOLINT(readability-duplicate-include)
#undef ECSM_EACH_UNIT
  };
}

INSTANTIATE_TEST_SUITE_P(Uninlined, CallGraph, testing::ValuesIn(UninlinedUnits()),
                         testing::PrintToStringParamName());
ECSM_ON_UNITS(CallGraph, ShippedUnits());

TEST(CallGraphCheck, FindsTheVariableTimeFunctionsDeepInsideVerification) {
  EXPECT_THAT(Suspects(Entries(*UninlinedUnits().front().unit, false), IsVartime),
              testing::Contains(testing::HasSubstr("DoubleVartime")));
}

__attribute__((noinline)) void WithGather() {
  asm volatile("vpgatherqq %ymm0, (%rax,%ymm1,8), %ymm2");
}

TEST(CallGraphCheck, CatchesAPlantedGather) {
  const auto entry = reinterpret_cast<uintptr_t>(+[] { WithGather(); });
  EXPECT_THAT(Suspects({entry}, HasLeakyInstruction), Not(IsEmpty()));
}

}  // namespace
}  // namespace test
}  // namespace ecsm
