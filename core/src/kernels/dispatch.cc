// Which units this processor can run.
#include "ecsm/backend.h"
#include "kernels/kernel_set.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace ecsm {

// The build lists every unit in units.inc, the lower back ends first.
#define ECSM_EACH_UNIT(name) extern const Unit name;
#include "units.inc"
#undef ECSM_EACH_UNIT

namespace {

struct Processor {
  Backend best = Backend::kPortable;
  bool vpclmulqdq = false;
};

Processor Detect() {
  Processor processor;
#if defined(__x86_64__)
  // These also check that the operating system saves the wide registers.
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi") ||
      !__builtin_cpu_supports("bmi2") || !__builtin_cpu_supports("pclmul")) {
    return processor;
  }
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  __cpuid_count(7, 0, eax, ebx, ecx, edx);
  if ((ebx & bit_ADX) == 0) return processor;
  processor.vpclmulqdq = (ecx & bit_VPCLMULQDQ) != 0;
  const bool ifma = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                    __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
                    __builtin_cpu_supports("avx512ifma");
  processor.best = ifma ? Backend::kIfma : Backend::kAvx2;
#endif
  return processor;
}

const Processor& ThisProcessor() {
  static const Processor kProcessor = Detect();
  return kProcessor;
}

}  // namespace

std::vector<Backend> AvailableBackends() {
  std::vector<Backend> backends;
  for (int i = 0; i <= static_cast<int>(ThisProcessor().best); ++i) {
    backends.push_back(static_cast<Backend>(i));
  }
  return backends;
}

std::vector<const Unit*> UnitsFor(Backend backend) {
  std::vector<const Unit*> units = {
#define ECSM_EACH_UNIT(name) &(name),
#include "units.inc"
#undef ECSM_EACH_UNIT
  };
  const Processor& processor = ThisProcessor();
  std::erase_if(units, [&](const Unit* unit) {
    return unit->backend > std::min(backend, processor.best) ||
           (unit->needs_vpclmulqdq && !processor.vpclmulqdq);
  });
  return units;
}

}  // namespace ecsm
