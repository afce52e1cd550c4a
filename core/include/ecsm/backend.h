// Back ends: how much of the processor the arithmetic may use.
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
  kArm64,     // ARM64's carry chains on prime fields, and PMULL on binary ones where there is one.
};

std::string_view Name(Backend backend);  // "portable", "adx", "avx2", "ifma", "arm64"

// Whether `backend` may run the code of `other`. Each includes itself and kPortable; kIfma includes
// kAvx2, which includes kAdx. The order of the values says nothing of this.
bool Includes(Backend backend, Backend other);

// Those that this processor can run, the best last. Never empty.
std::vector<Backend> AvailableBackends();

}  // namespace ecsm
