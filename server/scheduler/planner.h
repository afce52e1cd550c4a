// The scheduling policy: a pure function from costs and load to a plan. Nothing in its inputs
// depends on a secret.
#pragma once

#include <span>

#include "ecsm/strategy.h"
#include "scheduler/job.h"

namespace ecsm::server {

// A strategy on a given number of threads, with its expected cost on this host.
struct Way {
  Strategy strategy = Strategy::kSequential;
  int threads = 1;
  int lanes = 1;
  Nanos first{0};    // One vector of operations, helpers awake. Zero if it is not measured yet.
  Nanos further{0};  // Each vector after the first, which shares its inversions.
  Nanos wake{0};     // What a sleeping helper adds.

  bool measured() const { return first > Nanos(0); }
  Nanos Cost(int operations) const { return first + further * ((operations - 1) / lanes); }
};

// What a worker sees as it turns to a queue.
struct Load {
  int gathered = 1;                // Waiting operations that could run together.
  int backlog = 1;                 // The workers that all waiting work is worth, this included.
  int idle = 0;                    // Other workers with nothing to do,
  int awake = 0;                   // and how many of them need no waking.
  Nanos time_left = Nanos::max();  // Until the first operation's deadline.
  int grain = 1;                   // See Grain.
};

struct Plan {
  Mode mode = Mode::kLatency;  // Never kAuto.
  Way way;
  int operations = 1;
};

// The most that a worker computes before it looks at the queues again, unless a single vector takes
// longer. It bounds how long an interactive call waits behind bulk work.
inline constexpr Nanos kSlice = std::chrono::microseconds(750);

// Whether an operation is quicker to run than to hand to another thread.
bool IsCheap(const Way& way);

// How many operations are worth a worker of their own: one, unless they are cheap or in throughput
// mode. Spreading those any thinner would only empty the lanes and cost wake-ups.
int Grain(const Schedule& schedule, std::span<const Way> ways);

// `ways` starts with kSequential. A way that is not measured runs only if it is pinned, except that
// kSequential is the last resort.
Plan Decide(const Schedule& schedule, std::span<const Way> ways, const Load& load);

}  // namespace ecsm::server
