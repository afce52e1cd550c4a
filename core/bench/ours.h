// The core's strategies as contenders.
#pragma once

#include <memory>
#include <span>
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

// The same for several engines, the lower back ends first, with each kernel taken once.
std::vector<Contender> DistinctContenders(std::span<const Engine> engines, Operation operation,
                                          const std::shared_ptr<const Material>& material,
                                          int max_threads);

// Jobs that no peer does:
//   "side_by_side"    two ECDHs at once on two CPUs, which shows what the second CPU is worth;
//   "cached_key"      verification against keys that have tables;
//   "deterministic"   deterministic signing;
//   "checked"         the same, checked before release.
std::vector<Contender> VariantContenders(const Engine& engine, Operation operation, Curve curve);

}  // namespace ecsm::bench
