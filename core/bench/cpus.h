// Gives each thread of the benchmark a CPU of its own. Left to the kernel, two spinning threads
// often share one, and a threaded strategy then measures the scheduler's time slice.
#pragma once

#include <span>

#include "ecsm/team.h"

namespace ecsm::bench {

// How many threads can run at once here.
int UsableCpus();

// Pins the calling thread to the first usable CPU, or to a later one.
void PinCaller(int place = 0);
// Lets it run on all of them again.
void UnpinCaller();

// Helpers pinned to the following CPUs. With too few CPUs the assignment wraps round, so such a
// team can only be modelled. Every caller gets the same helpers.
std::span<Helper* const> PinnedHelpers(int count);

}  // namespace ecsm::bench
