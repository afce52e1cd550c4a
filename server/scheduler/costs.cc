// Combines trials and live timings into expected costs.
#include "scheduler/costs.h"

#include <algorithm>

namespace ecsm::server {
namespace {

// Fewer live timings than this leave a team's cost to its trials.
constexpr int kTeamSamples = 9;

Nanos Scaled(Nanos time, double factor) { return std::chrono::duration_cast<Nanos>(time * factor); }

}  // namespace

Costs::Costs(std::span<const Method> methods, int max_threads) {
  Ways shapes;
  for (int threads = 1; threads <= std::min(max_threads, kMaxThreads); ++threads) {
    for (const Method& method : methods) {
      if (threads < method.min_threads || threads > method.max_threads) continue;
      shapes.push_back({.strategy = method.strategy, .threads = threads, .lanes = method.lanes});
    }
  }
  conclusions_ = std::vector<Conclusion>(shapes.size());
  for (size_t i = 0; i < shapes.size(); ++i) conclusions_[i].shape = shapes[i];
  evidence_.resize(shapes.size());
}

Way Costs::Conclusion::Quiet() const {
  Way way = shape;
  way.first = first;  // Stored last, so a way that is measured has both.
  way.further = further;
  return way;
}

Ways Costs::Expected(Clock::time_point now, int threads, Nanos wake) const {
  const double slowdown = slowdown_;
  Ways ways;
  for (const Conclusion& conclusion : conclusions_) {
    if (conclusion.shape.threads > threads) break;
    Way& way = ways.emplace_back(conclusion.Quiet());
    const bool live = now < conclusion.team_time_lapses.load();
    way.first = live ? conclusion.team_time.load() : Scaled(way.first, slowdown);
    way.further = Scaled(way.further, slowdown);
    way.wake = live ? Nanos(0) : wake;  // Live timings include the waking.
  }
  return ways;
}

bool Costs::TrialDue(Clock::time_point now, int threads) const {
  return next_trial_[std::min(threads, kMaxThreads) - 1].load() <= now;
}

std::optional<Way> Costs::TakeTrial(Clock::time_point now, int threads) {
  const Lock lock(mu_);
  std::optional<size_t> due;
  for (size_t i = 0; i < evidence_.size() && conclusions_[i].shape.threads <= threads; ++i) {
    if (evidence_[i].next_trial > now) continue;
    if (!due || evidence_[i].next_trial < evidence_[*due].next_trial) due = i;
  }
  if (!due) return std::nullopt;
  Evidence& evidence = evidence_[*due];
  evidence.next_trial = now + evidence.pause;
  evidence.pause = std::min(evidence.pause * 3, kLongestPause);

  Clock::time_point earliest = Clock::time_point::max();
  for (size_t i = 0, team = 1; team <= next_trial_.size(); ++team) {
    for (; i < evidence_.size() && std::cmp_equal(conclusions_[i].shape.threads, team); ++i) {
      earliest = std::min(earliest, evidence_[i].next_trial);
    }
    next_trial_[team - 1] = earliest;
  }
  return conclusions_[*due].Quiet();
}

void Costs::AddTrial(const Way& way, TrialTimes times) {
  const size_t index = IndexOf(way);
  const Lock lock(mu_);
  TrialTimes& best = evidence_[index].best;
  best = {std::min(best.one, times.one), std::min(best.several, times.several)};
  // Noise must not make further vectors look free, or dearer than the first.
  conclusions_[index].further =
      std::clamp((best.several - best.one) / (TrialTimes::kSeveral - 1), best.one / 4, best.one);
  conclusions_[index].first = best.one;
}

void Costs::AddLive(const Plan& plan, Nanos time, Clock::time_point now) {
  if (plan.way.threads == 1 && now < next_sample_.load()) return;
  const size_t index = IndexOf(plan.way);
  if (index == conclusions_.size()) return;
  Conclusion& conclusion = conclusions_[index];
  const Way quiet = conclusion.Quiet();
  if (!quiet.measured()) return;
  const double slowdown =
      std::max(std::chrono::duration<double>(time) / quiet.Cost(plan.operations), kLeastSlowdown);

  const Lock lock(mu_);
  if (plan.way.threads == 1) {
    next_sample_ = now + kSamplePause;
    slowdowns_.Add(std::min(slowdown, kMostSlowdown));
    slowdown_ = slowdowns_.value();
    return;
  }
  // No upper bound here: a team that looks slow is only left unused, until its timings lapse.
  Evidence& evidence = evidence_[index];
  if (now - evidence.team_last_ran > kTeamMemory) evidence.team_samples = 0;
  evidence.team_time.Add(Scaled(quiet.first, slowdown));
  evidence.team_samples = std::min(evidence.team_samples + 1, kTeamSamples);
  evidence.team_last_ran = now;
  if (evidence.team_samples < kTeamSamples) return;
  conclusion.team_time = evidence.team_time.value();
  conclusion.team_time_lapses = now + kTeamMemory;
}

size_t Costs::IndexOf(const Way& way) const {
  const auto found = std::ranges::find_if(conclusions_, [&](const Conclusion& conclusion) {
    return conclusion.shape.strategy == way.strategy && conclusion.shape.threads == way.threads;
  });
  return static_cast<size_t>(found - conclusions_.begin());
}

}  // namespace ecsm::server
