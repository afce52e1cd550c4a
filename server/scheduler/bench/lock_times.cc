#include "scheduler/bench/lock_times.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <thread>

#include "absl/debugging/symbolize.h"
#include "absl/hash/hash.h"
#include "support/lock.h"
#include "support/sharded.h"

namespace ecsm::server {
namespace {

using Clock = std::chrono::steady_clock;
using Duration = std::chrono::duration<double, std::nano>;

// A thread that holds a lock for longer was preempted, which a core of its own would spare it.
constexpr Duration kPreempted = std::chrono::microseconds(20);

struct Holds {
  // Zero if there were too few to tell.
  double TakeMean() {
    const double total = nanos.exchange(0);
    const int64_t seen = count.exchange(0);
    return seen < 3 ? 0 : total / static_cast<double>(seen);
  }

  std::atomic<int64_t> count{0};
  std::atomic<double> nanos{0};
};

// Each but the first line is touched only by the holder of the lock that it describes.
struct Watch {
  std::atomic<const absl::Mutex*> mu{nullptr};
  alignas(kCacheLine) std::atomic<void*> taker{nullptr};
  std::atomic<int> last_cpu{-1};
  std::atomic<int64_t> acquisitions{0};
  Holds cold;
  Holds warm;
  Holds* current = nullptr;
  Clock::time_point since;
};

std::array<Watch, 4096> watches;

Watch& WatchOf(const absl::Mutex& mu) {
  for (size_t i = absl::HashOf(&mu);; ++i) {
    Watch& watch = watches[i % watches.size()];
    const absl::Mutex* held = watch.mu;
    if (held == &mu || (held == nullptr && watch.mu.compare_exchange_strong(held, &mu))) {
      return watch;
    }
  }
}

// The watcher's own work lies outside the two readings of the clock.
void Watcher(const absl::Mutex& mu, bool acquired) {
  const Clock::time_point called = Clock::now();
  Watch& watch = WatchOf(mu);
  if (acquired) {
    if (watch.acquisitions++ == 0) watch.taker = __builtin_return_address(0);
    const int cpu = sched_getcpu();
    watch.current = watch.last_cpu.exchange(cpu) == cpu ? &watch.warm : &watch.cold;
    watch.since = Clock::now();
  } else if (const Duration held = called - watch.since; held < kPreempted) {
    ++watch.current->count;
    watch.current->nanos += held.count();
  }
}

std::string ClassOf(void* code) {
  std::array<char, 256> symbol{};
  if (!absl::Symbolize(code, symbol.data(), symbol.size())) return "unknown";
  std::string_view name = symbol.data();
  if (name.starts_with("ecsm::server::")) name.remove_prefix(name.find("r::") + 3);
  return std::string(name.substr(0, name.find("::")));
}

}  // namespace

double TimeTransfer() {
  constexpr int kTrips = 2000;
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }

  // Two threads add to one counter in turn. The first and the last CPU are seldom one core's.
  std::array<double, 51> rounds{};
  alignas(kCacheLine) std::atomic<int> counter{0};
  const auto play = [&](int side) {
    cpu_set_t own;
    CPU_ZERO(&own);
    CPU_SET(side == 0 ? cpus.front() : cpus.back(), &own);
    sched_setaffinity(0, sizeof own, &own);
    int turn = side;
    for (double& round : rounds) {
      const Clock::time_point start = Clock::now();
      for (int i = 0; i < kTrips; ++i, turn += 2) {
        for (int seen = turn; !counter.compare_exchange_weak(seen, turn + 1);) seen = turn;
      }
      if (side == 0) round = Duration(Clock::now() - start).count() / (2 * kTrips);
    }
  };
  std::jthread first(play, 0);
  std::jthread(play, 1).join();
  first.join();
  std::ranges::sort(rounds);
  return rounds[rounds.size() / 2];
}

void WatchLocks() { lock_watcher = Watcher; }

std::vector<LockTime> TakeLockTimes() {
  std::vector<LockTime> times;
  for (Watch& watch : watches) {
    const int64_t acquisitions = watch.acquisitions.exchange(0);
    const double cold = watch.cold.TakeMean();
    const double warm = std::min(watch.warm.TakeMean(), cold);
    if (cold > 0) times.push_back({ClassOf(watch.taker), acquisitions, cold, warm});
  }
  return times;
}

}  // namespace ecsm::server
