// What the server remembers of one identity, across reloads of the policy.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "access/limit.h"
#include "access/pool.h"
#include "access/rate_limiter.h"
#include "scheduler/share.h"

namespace ecsm::server {

// Safe to share between threads. What every call writes is spread over cache lines, so that the
// calls of one identity do not all queue for the same.
struct Account {
  Share share;  // Its weight also divides the pools.
  RateLimiter rate;

  alignas(64) Holding operations;
  alignas(64) std::atomic<uint64_t> operations_admitted{0};

  alignas(64) Holding bytes;
  Holding streams;
  Holding parked_operations;
  Holding parked_bytes;
  std::array<std::atomic<uint64_t>, kLimitNames.size()> refusals{};
};

}  // namespace ecsm::server
