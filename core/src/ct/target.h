// What the arithmetic templates need to know about the instruction set that they are compiled for.
//
// The build compiles them once for each target, with its -m flags and its name in ECSM_TARGET.
// Every template lives in a namespace of that name, so the linker can never swap one target's copy
// of an inline function for another's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#ifndef ECSM_TARGET
#define ECSM_TARGET portable
#endif

#define ECSM_INLINE inline __attribute__((always_inline))
#define ECSM_INLINE_LAMBDA __attribute__((always_inline))
#define ECSM_NOINLINE __attribute__((noinline))
#define ECSM_UNROLL _Pragma("GCC unroll 64")

namespace ecsm::inline ECSM_TARGET {

__extension__ using Uint128 = unsigned __int128;
__extension__ using Int128 = __int128;

using Vector128 = uint64_t __attribute__((vector_size(16)));
using Vector256 = uint64_t __attribute__((vector_size(32)));
using Vector512 = uint64_t __attribute__((vector_size(64)));

#if defined(__AVX512F__)
inline constexpr size_t kRegisterBytes = 64;
#elif defined(__AVX2__)
inline constexpr size_t kRegisterBytes = 32;
#else
inline constexpr size_t kRegisterBytes = 16;
#endif

// Whether the target has ARM64's own code, which `portable` does without on ARM64 too.
#if defined(ECSM_ARM64)
inline constexpr bool kArm64 = true;
#else
inline constexpr bool kArm64 = false;
#endif

// What a one-lane table is scanned with. Such tables hold types aligned to kScanAlignment.
using ScanVector = std::conditional_t<(kRegisterBytes >= 32), Vector256, Vector128>;
inline constexpr size_t kScanAlignment = 32;

// Calls body(i) for i = 0 .. kCount-1, each i a compile-time constant.
template <int kCount, typename Body>
ECSM_INLINE constexpr void Unroll(const Body& body) {
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) ECSM_INLINE_LAMBDA {
    (body(std::integral_constant<int, kIndex>()), ...);
  }(std::make_integer_sequence<int, kCount>());
}

// An object seen as an array of Chunk.
template <typename Chunk, typename T>
ECSM_INLINE Chunk LoadChunk(const T& object, size_t index) {
  Chunk chunk;
  std::memcpy(&chunk, reinterpret_cast<const char*>(&object) + index * sizeof chunk, sizeof chunk);
  return chunk;
}

template <typename Chunk, typename T>
ECSM_INLINE void StoreChunk(T& object, size_t index, const Chunk& chunk) {
  std::memcpy(reinterpret_cast<char*>(&object) + index * sizeof chunk, &chunk, sizeof chunk);
}

}  // namespace ecsm::inline ECSM_TARGET
