#include "cpus.h"

#include <sched.h>

#include <cerrno>
#include <deque>
#include <system_error>
#include <vector>

#include "ecsm/helper_pool.h"
#include "ecsm/strategy.h"

namespace ecsm::bench {
namespace {

// As the process was started, before any pinning.
const std::vector<int>& Cpus() {
  static const std::vector<int> cpus = [] {
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    std::vector<int> list;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &allowed)) list.push_back(cpu);
    }
    return list;
  }();
  return cpus;
}

void RunOn(const std::vector<int>& cpus) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const int cpu : cpus) CPU_SET(cpu, &set);
  if (sched_setaffinity(0, sizeof set, &set) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot pin a thread");
  }
}

void MoveTo(size_t place) { RunOn({Cpus()[place % Cpus().size()]}); }

}  // namespace

int UsableCpus() { return static_cast<int>(Cpus().size()); }

void PinCaller(int place) { MoveTo(place); }

void UnpinCaller() { RunOn(Cpus()); }

std::span<Helper* const> PinnedHelpers(int count) {
  static std::deque<HelperPool> pools;
  static std::vector<Helper*> helpers;
  while (helpers.size() < kMaxThreads - 1) {
    MoveTo(helpers.size() + 1);  // A new thread inherits its creator's affinity.
    helpers.push_back(pools.emplace_back(1, std::chrono::microseconds(200)).helpers()[0]);
    PinCaller();
  }
  return std::span(helpers).first(count);
}

}  // namespace ecsm::bench
