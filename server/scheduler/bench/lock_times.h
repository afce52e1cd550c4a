// Measures what sharing costs on this host: moving a cache line, and holding each of our locks.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ecsm::server {

// The nanoseconds that a written cache line takes from one CPU to another. Needs two CPUs.
double TimeTransfer();

struct LockTime {
  std::string name;  // Of the function that was first seen to take it.
  int64_t acquisitions = 0;
  // The mean hold when another CPU held it last, as on many cores it nearly always has,
  double cold_nanos = 0;
  double warm_nanos = 0;  // and when this one did. The difference is spent on transfers.
};

// Call it before any thread starts.
void WatchLocks();
// The locks that have been passed among CPUs since the last call.
std::vector<LockTime> TakeLockTimes();

}  // namespace ecsm::server
