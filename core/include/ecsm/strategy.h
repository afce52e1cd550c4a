// The ways to compute a scalar multiplication.
#pragma once

#include <cstdint>
#include <string_view>

namespace ecsm {

// The numbers are those of the gRPC API.
enum class Strategy : uint8_t {
  kSequential = 1,
  kLanes,
  kProducerAddition,
  kPartition,
  kHalveAndAdd,
  kProducerHalving,
  kDoubleHalve,
  kFourThread,
  kTwoWay,
};

std::string_view Name(Strategy strategy);  // "sequential", "producer_addition", ...

inline constexpr int kMaxThreads = 8;

// A strategy as one curve and operation offer it.
struct Method {
  Strategy strategy;
  int min_threads = 1;  // Also the default.
  int max_threads = 1;
  int lanes = 1;  // Operations to a vector. A part-filled vector costs as much as a full one.
};

// Whether verification by it can use what Engine::Tabulate builds.
constexpr bool ReadsKeyTables(Strategy strategy) {
  return strategy == Strategy::kSequential || strategy == Strategy::kLanes;
}

}  // namespace ecsm
