// Known answers, for a program to check before it relies on an engine.
#pragma once

#include <optional>
#include <string>

#include "ecsm/engine.h"

namespace ecsm {

// Runs every method that the engine has for the curve, in every lane, on the calling thread. That
// also builds the curve's tables. Returns what went wrong, such as "P-256: ecdh by lanes gave a
// wrong answer", or nothing.
[[nodiscard]] std::optional<std::string> SelfTest(const Engine& engine, Curve curve);

}  // namespace ecsm
