// Times one way of running an operation, on throwaway keys.
#pragma once

#include <optional>

#include "ecsm/engine.h"
#include "scheduler/costs.h"
#include "scheduler/planner.h"

namespace ecsm::server {

// `team` has way.threads members. Returns nothing if an operation failed.
std::optional<TrialTimes> TimeTrial(const Engine& engine, CostClass cost_class, const Way& way,
                                    Team& team);

}  // namespace ecsm::server
