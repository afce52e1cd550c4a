// Back ends: how much of the processor the arithmetic may use. Each includes those before it.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace ecsm {

enum class Backend : uint8_t {
  kPortable,  // 64-bit C++.
  kAdx,       // MULX and ADX on prime fields, PCLMULQDQ on binary ones.
  kAvx2,      // Adds lanes: four on prime fields, and two on binary ones given VPCLMULQDQ.
  kIfma,      // AVX-512 lanes: eight on prime fields, four on binary ones.
};

std::string_view Name(Backend backend);  // "portable", "adx", "avx2", "ifma"

// Those that this processor can run, the best last. Never empty.
std::vector<Backend> AvailableBackends();

}  // namespace ecsm
