// The scheduling policy.
#include "scheduler/planner.h"

#include <algorithm>
#include <cstdint>

#include "ecsm/engine.h"

namespace ecsm::server {
namespace {

// A hand-off to a worker costs about this much in waking and cold caches.
constexpr Nanos kHandOff = std::chrono::microseconds(40);

// Another thread must save a twentieth of the time. Less is noise, and not worth a second core.
bool Pays(Nanos with_more_threads, Nanos without) { return with_more_threads * 20 < without * 19; }

// The quickest way for one operation, with up to `helpers` other workers.
Plan ForLatency(std::span<const Way> ways, int helpers, int awake) {
  const Way* best = &ways.front();
  Nanos best_time = best->first;
  for (int threads = 1; threads <= std::min(helpers + 1, kMaxThreads); ++threads) {
    for (const Way& way : ways) {
      if (way.threads != threads || way.strategy == Strategy::kLanes || !way.measured()) continue;
      const Nanos time = way.first + (threads - 1 > awake ? way.wake : Nanos(0));
      if (threads > best->threads ? Pays(time, best_time) : time < best_time) {
        best = &way;
        best_time = time;
      }
    }
  }
  return {Mode::kLatency, *best, 1};
}

// How many of the `gathered` operations make one slice: the whole vectors that fit, at least one.
int SliceSize(const Way& way, int gathered, Nanos budget) {
  int64_t vectors = 1;
  if (way.measured() && budget > way.first) {
    vectors += (budget - way.first) / std::max(way.further, Nanos(1));
  }
  return static_cast<int>(std::min<int64_t>({vectors * way.lanes, gathered, Engine::kFullBatch}));
}

// The one-thread way with the least time for each operation.
Plan ForThroughput(std::span<const Way> ways, int gathered, Nanos budget) {
  Plan best{Mode::kThroughput, ways.front(), SliceSize(ways.front(), gathered, budget)};
  for (const Way& way : ways) {
    if (way.threads > 1 || !way.measured()) continue;
    const int count = SliceSize(way, gathered, budget);
    if (way.Cost(count) * best.operations < best.way.Cost(best.operations) * count) {
      best = {Mode::kThroughput, way, count};
    }
  }
  return best;
}

Plan ForPinned(const Schedule& schedule, std::span<const Way> ways, int gathered) {
  // A team larger than any that the scheduler would form has no measured cost.
  Way pinned{.strategy = *schedule.strategy, .threads = schedule.threads};
  for (const Way& way : ways) {
    if (way.strategy == pinned.strategy && way.threads == pinned.threads) pinned = way;
  }
  const bool batches = schedule.mode == Mode::kThroughput;
  return {schedule.mode, pinned, batches ? SliceSize(pinned, gathered, kSlice) : 1};
}

}  // namespace

bool IsCheap(const Way& way) { return way.threads == 1 && way.measured() && way.first < kHandOff; }

int Grain(const Schedule& schedule, std::span<const Way> ways) {
  if (schedule.mode == Mode::kLatency || schedule.strategy) return 1;
  constexpr int kPlenty = Engine::kFullBatch;
  if (IsCheap(ForLatency(ways, 0, 0).way))
    return ForThroughput(ways, kPlenty, 4 * kHandOff).operations;
  return schedule.mode == Mode::kAuto ? 1 : ForThroughput(ways, kPlenty, kSlice).way.lanes;
}

Plan Decide(const Schedule& schedule, std::span<const Way> ways, const Load& load) {
  if (schedule.strategy) return ForPinned(schedule, ways, load.gathered);
  if (schedule.mode == Mode::kThroughput) return ForThroughput(ways, load.gathered, kSlice);

  // Every waiting operation has an equal claim on the free workers, this one included.
  const int free_workers = load.idle + 1;
  const int helpers = std::max(free_workers / load.backlog - 1, 0);
  const Plan alone = ForLatency(ways, helpers, load.awake);
  const int least = std::min(load.grain, load.gathered);
  if (schedule.mode == Mode::kLatency || (load.backlog <= free_workers && least == 1)) return alone;

  // A backlog. Leave the other free workers their part of it, and keep within the first deadline.
  const int part = std::max((load.gathered + free_workers - 1) / free_workers, least);
  const Plan together = ForThroughput(ways, part, std::min(kSlice, load.time_left / 2));
  return together.way.Cost(together.operations) > load.time_left ? alone : together;
}

}  // namespace ecsm::server
