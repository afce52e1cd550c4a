// The ceiling for a server: the same operations on the core alone, with no network.
#pragma once

#include <chrono>

#include "workload.h"

namespace ecsm::load {

// Operations per CPU second on this thread, in full batches, in lanes where the back end has them.
double MeasureCoreRate(const Workload& workload, std::chrono::nanoseconds duration);

}  // namespace ecsm::load
