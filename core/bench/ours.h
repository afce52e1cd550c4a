// The core's strategies as contenders.
#pragma once

#include <vector>

#include "contender.h"
#include "ecsm/engine.h"

namespace ecsm::bench {

// Every method of the engine. A threaded one is taken at 2, 4 and 8 threads where it allows them,
// up to `max_threads`. Keys are already parsed, and signatures are hedged, over a digest, in DER.
std::vector<Contender> OurContenders(const Engine& engine, Curve curve, Operation operation,
                                     int max_threads);

}  // namespace ecsm::bench
