// What each way of running an operation costs on this host, now.
//
// Trials on synthetic inputs rank the ways: the least time ever seen for each is its cost on a
// quiet host. Live timings then say how the present differs. Those of one-thread ways scale every
// way alike, so a way that is in use never looks worse than one that merely has not run lately.
// Those of a team replace its cost outright, since only they show whether its helpers get a core.
// Callers choose the inputs of live work, so its timings may stray only so far from the trials.
#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "ecsm/strategy.h"
#include "scheduler/job.h"
#include "scheduler/planner.h"
#include "scheduler/recent_median.h"
#include "support/lock.h"
#include "support/sharded.h"

namespace ecsm::server {

struct TrialTimes {
  static constexpr int kSeveral = 3;

  Nanos one = Nanos::max();      // One vector of operations.
  Nanos several = Nanos::max();  // kSeveral vectors together. A team is not timed on these.
};

using Ways = absl::InlinedVector<Way, 24>;

// The costs of one operation on one curve. Thread-safe. Reading takes no lock and writes nothing,
// and a reader may see some ways newer than others.
class Costs {
 public:
  // Has a way for every method and every team of up to `max_threads`.
  Costs(std::span<const Method> methods, int max_threads);

  // The ways of up to `threads`, with the costs to expect at `now`.
  Ways Expected(Clock::time_point now, int threads = 1, Nanos wake = {}) const;

  // Each way is tried again and again, with ever longer pauses.
  bool TrialDue(Clock::time_point now, int threads) const;
  // Hands out the trial that is most overdue and needs no more than `threads`.
  std::optional<Way> TakeTrial(Clock::time_point now, int threads);
  void AddTrial(const Way& way, TrialTimes times);
  void AddLive(const Plan& plan, Nanos time, Clock::time_point now);

  // A live timing counts as no less and no more than these multiples of its trials.
  static constexpr double kLeastSlowdown = 0.8;
  static constexpr double kMostSlowdown = 4;
  // One-thread timings are sampled no more often than this, so that workers seldom share a write.
  static constexpr Nanos kSamplePause = std::chrono::milliseconds(1);
  // A team's live timings lapse after this, so one that lost on a busy host gets another chance.
  static constexpr Nanos kTeamMemory = std::chrono::milliseconds(250);
  static constexpr Nanos kFirstPause = std::chrono::milliseconds(20);
  static constexpr Nanos kLongestPause = std::chrono::seconds(60);

 private:
  // What readers see of a way.
  struct Conclusion {
    Way Quiet() const;

    Way shape;
    std::atomic<Nanos> first{};
    std::atomic<Nanos> further{};
    std::atomic<Nanos> team_time{};
    std::atomic<Clock::time_point> team_time_lapses{};
  };
  // What it was drawn from.
  struct Evidence {
    TrialTimes best;
    Clock::time_point next_trial;
    Nanos pause = kFirstPause;

    RecentMedian<Nanos> team_time;
    int team_samples = 0;
    Clock::time_point team_last_ran;
  };

  size_t IndexOf(const Way& way) const;

  std::vector<Conclusion> conclusions_;                                 // Fewest threads first.
  std::array<std::atomic<Clock::time_point>, kMaxThreads> next_trial_;  // By threads, less one.
  alignas(kCacheLine) std::atomic<double> slowdown_{1};
  std::atomic<Clock::time_point> next_sample_{};

  alignas(kCacheLine) absl::Mutex mu_;
  std::vector<Evidence> evidence_ ABSL_GUARDED_BY(mu_);  // Beside conclusions_.
  RecentMedian<double> slowdowns_ ABSL_GUARDED_BY(mu_){1};
};

}  // namespace ecsm::server
