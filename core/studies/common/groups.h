// The groups that the papers use, compiled for one instruction set.
#pragma once

#include "common/group.h"

namespace ecsm::studies {

// clang-format off
enum class CurveId : uint8_t {
  kP192, kP224, kP256, kP384, kP521,
  kK163, kK233, kK283, kK409, kK571,
  kB233, kB409, kW255, kQ255,
  kP256Complete,  // P-256 again, by formulas that do not branch.
};
// clang-format on

using Groups = std::array<const Group*, static_cast<size_t>(CurveId::kP256Complete) + 1>;

extern const Groups groups_portable;
extern const Groups groups_adx;  // On x86-64 only.

}  // namespace ecsm::studies
