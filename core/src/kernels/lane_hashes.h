// What a unit on the targets ifma and emulated offers as its hashes. They serve every curve, so
// each target compiles them once.
#pragma once

#include "kernels/kernel.h"

namespace ecsm::inline ECSM_TARGET {

// Not on AVX2, which has no rotation and half the lanes.
#if (defined(__AVX2__) && !defined(__AVX512F__)) || (defined(ECSM_IN_LANES) && !ECSM_IN_LANES)
inline constexpr const HashFunctions* kHashes = nullptr;
#else
extern const HashFunctions kLaneHashes;
inline constexpr const HashFunctions* kHashes = &kLaneHashes;
#endif

}  // namespace ecsm::inline ECSM_TARGET
