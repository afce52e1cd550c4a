// The limits that can refuse a caller.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace ecsm::server {

enum class Limit : uint8_t {
  // Kept by Admission.
  kOperations,
  kBytes,
  kStreams,
  kKeyStore,
  kRate,
  // Kept by the doors.
  kConnections,
  kCalls,
  kUploads,
  kWatches,
  kMemory,
};

// As the label `reason` spells them.
inline constexpr auto kLimitNames =
    std::to_array<std::string_view>({"operations", "bytes", "streams", "key_store", "rate",
                                     "connections", "calls", "uploads", "watches", "memory"});
static_assert(kLimitNames.size() == static_cast<size_t>(Limit::kMemory) + 1);

}  // namespace ecsm::server
