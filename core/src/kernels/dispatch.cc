// Which units this processor can run.
#include <algorithm>
#include <array>

#include "ecsm/backend.h"
#include "kernels/kernel_set.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace ecsm {

// The build lists every unit in units.inc, after those that its back end includes.
#define ECSM_EACH_UNIT(name) extern const Unit name;
#include "units.inc"
#undef ECSM_EACH_UNIT

namespace {

using Features = unsigned;
constexpr Features kMulx = 1 << 0;  // With the rest of BMI and BMI2, and ADX.
constexpr Features kPclmulqdq = 1 << 1;
constexpr Features kAvx2 = 1 << 2;
constexpr Features kVpclmulqdq = 1 << 3;
constexpr Features kAvx512Ifma = 1 << 4;  // With F, VL, DQ and BW.
constexpr Features kNeon = 1 << 5;
constexpr Features kPmull = 1 << 6;

struct Definition {
  Backend backend;
  Backend base;  // Whose units fill its gaps.
  Features needs;
  Features clmul;  // What its units with `needs_clmul` need too.
};

constexpr Features kBroadwell = kMulx | kPclmulqdq | kAvx2;

// Of those that one processor can run, the best is last.
constexpr std::array kDefinitions = {
    Definition{Backend::kPortable, Backend::kPortable, 0, 0},
    Definition{Backend::kAdx, Backend::kPortable, kBroadwell, 0},
    Definition{Backend::kAvx2, Backend::kAdx, kBroadwell, kVpclmulqdq},
    Definition{Backend::kIfma, Backend::kAvx2, kBroadwell | kAvx512Ifma, kVpclmulqdq},
    Definition{Backend::kArm64, Backend::kPortable, kNeon, kPmull},
};

const Definition& DefinitionOf(Backend backend) {
  return *std::ranges::find(kDefinitions, backend, &Definition::backend);
}

Features Detect() {
  Features features = 0;
#if defined(__x86_64__)
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx);
  if ((ebx & bit_BMI) != 0 && (ebx & bit_BMI2) != 0 && (ebx & bit_ADX) != 0) features |= kMulx;
  if ((ecx & bit_VPCLMULQDQ) != 0) features |= kVpclmulqdq;
  // These also check that the operating system saves the wide registers.
  __builtin_cpu_init();
  if (__builtin_cpu_supports("pclmul")) features |= kPclmulqdq;
  if (__builtin_cpu_supports("avx2")) features |= kAvx2;
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512ifma")) {
    features |= kAvx512Ifma;
  }
#elif defined(__aarch64__)
  const uint64_t capabilities = getauxval(AT_HWCAP);
  if ((capabilities & HWCAP_ASIMD) != 0) features |= kNeon;
  if ((capabilities & HWCAP_PMULL) != 0) features |= kPmull;
#endif
  return features;
}

bool ProcessorHas(Features features) {
  static const Features kPresent = Detect();
  return (kPresent & features) == features;
}

}  // namespace

bool Includes(Backend backend, Backend other) {
  while (backend != other && backend != Backend::kPortable) backend = DefinitionOf(backend).base;
  return backend == other;
}

std::vector<Backend> AvailableBackends() {
  std::vector<Backend> backends;
  for (const Definition& definition : kDefinitions) {
    if (ProcessorHas(definition.needs)) backends.push_back(definition.backend);
  }
  return backends;
}

std::vector<const Unit*> UnitsFor(Backend backend) {
  std::vector<const Unit*> units = {
#define ECSM_EACH_UNIT(name) &(name),
#include "units.inc"
#undef ECSM_EACH_UNIT
  };
  std::erase_if(units, [&](const Unit* unit) {
    const Definition& own = DefinitionOf(unit->backend);
    return !Includes(backend, unit->backend) ||
           !ProcessorHas(own.needs | (unit->needs_clmul ? own.clmul : 0));
  });
  return units;
}

}  // namespace ecsm
