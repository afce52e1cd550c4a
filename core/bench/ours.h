// The core's strategies as contenders.
#pragma once

#include <memory>
#include <vector>

#include "contender.h"
#include "ecsm/engine.h"
#include "material.h"

namespace ecsm::bench {

// Every method of the engine. A threaded one is taken at 2, 4 and 8 threads where it allows them,
// up to `max_threads`.
std::vector<Contender> OurContenders(const Engine& engine, Operation operation,
                                     const std::shared_ptr<const Material>& material,
                                     int max_threads);

}  // namespace ecsm::bench
