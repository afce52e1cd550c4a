// Random inputs for a test, which prints their seed if it fails.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <random>
#include <string>

#include "kernels/kernel.h"

namespace ecsm::test {

class RandomNumbers {
 public:
  uint64_t operator()() { return engine_(); }

  // Below 2^bits, with long runs of ones and zeros, where carries go wrong.
  Words Runs(int bits) {
    Words words{};
    uint64_t bit = engine_() % 2;
    for (int i = 0; i < bits; bit ^= 1) {
      const auto length = static_cast<int>(1 + engine_() % (engine_() % 2 == 0 ? 3 : 150));
      for (const int end = std::min(bits, i + length); i < end; ++i) words[i / 64] |= bit << i % 64;
    }
    return words;
  }

 private:
  static uint64_t Seed() {
    const char* const text = std::getenv("ECSM_TEST_SEED");
    return text != nullptr ? std::stoull(text) : std::random_device()();
  }

  const uint64_t seed_ = Seed();
  std::mt19937_64 engine_{seed_};
  testing::ScopedTrace trace_{__FILE__, __LINE__, "ECSM_TEST_SEED=" + std::to_string(seed_)};
};

}  // namespace ecsm::test
