// Runs code on the real x86-64 processor one instruction at a time, by the trap flag.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace ecsm::test {

struct Step {
  uintptr_t address;
  uint64_t revealed;  // A hash of what Instruction says that it reveals.

  friend bool operator==(const Step&, const Step&) = default;
};

// A step takes microseconds, and a multiplication calls the same few functions thousands of times.
// So each call instruction is followed this often, and stepped over after that. So are calls into
// shared libraries.
inline constexpr int kCallsFollowed = 3;

std::vector<Step> Trace(const std::function<void()>& work);

}  // namespace ecsm::test
