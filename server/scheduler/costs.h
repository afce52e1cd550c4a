// What each way of running an operation costs on this host, now.
//
// Trials on synthetic inputs rank the ways: the least time ever seen for each is its cost on a
// quiet host. Live timings then say how the present differs. Those of one-thread ways scale every
// way alike, so a way that is in use never looks worse than one that merely has not run lately.
// Those of a team replace its cost outright, since only they show whether its helpers get a core.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ecsm/strategy.h"
#include "scheduler/job.h"
#include "scheduler/planner.h"
#include "scheduler/recent_median.h"

namespace ecsm::server {

struct TrialTimes {
  static constexpr int kSeveral = 3;

  Nanos one = Nanos::max();      // One vector of operations.
  Nanos several = Nanos::max();  // kSeveral vectors together. A team is not timed on these.
};

// The costs of one operation on one curve. Not thread-safe.
class Costs {
 public:
  // Has a way for every method and every team of up to `max_threads`.
  Costs(std::span<const Method> methods, int max_threads);

  // The ways, with the costs to expect at `now`. Valid until the next call.
  std::span<const Way> Expected(Clock::time_point now, Nanos wake);

  // Each way is tried again and again, with ever longer pauses. Hands out the trial that is most
  // overdue and needs no more than `threads`.
  std::optional<Way> TakeTrial(Clock::time_point now, int threads);
  void AddTrial(const Way& way, TrialTimes times);
  void AddLive(const Plan& plan, Nanos time, Clock::time_point now);

  // A team's live timings lapse after this, so one that lost on a busy host gets another chance.
  static constexpr Nanos kTeamMemory = std::chrono::milliseconds(250);
  static constexpr Nanos kFirstPause = std::chrono::milliseconds(20);
  static constexpr Nanos kLongestPause = std::chrono::seconds(60);

 private:
  struct Record {
    Way quiet;
    TrialTimes best;
    Clock::time_point next_trial;
    Nanos pause = kFirstPause;

    RecentMedian<Nanos> team_time;
    int team_samples = 0;
    Clock::time_point team_last_ran;

    bool TeamLapsed(Clock::time_point now) const {
      return team_samples == 0 || now - team_last_ran > kTeamMemory;
    }
  };

  Record* Find(const Way& way);

  std::vector<Record> records_;
  std::vector<Way> expected_;  // Beside records_.
  RecentMedian<double> slowdown_{1.0};
};

}  // namespace ecsm::server
