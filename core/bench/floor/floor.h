// The least time that a lanes kernel could take: that of its vector multiplications alone, with
// none waiting for another.
#pragma once

#include <array>
#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "contender.h"
#include "ecsm/backend.h"

namespace ecsm::bench {

// In the order of the slots in count_instructions.h.
inline constexpr std::array kMultipliers = {"vpmadd52", "vpclmulqdq", "vpmuldq"};

// Times the multipliers afresh in each call, so that the floor drifts with the machine as the
// kernel does. `counts` is what ecsm-count prints. Empty if it has none for this kernel.
std::optional<Contender> FloorContender(const nlohmann::json& counts, Backend backend, Curve curve,
                                        Operation operation);

}  // namespace ecsm::bench
