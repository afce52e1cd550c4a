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
  for (const Method& method : methods) {
    for (int n = method.min_threads; n <= std::min(method.max_threads, max_threads); ++n) {
      expected_.push_back({.strategy = method.strategy, .threads = n, .lanes = method.lanes});
      records_.emplace_back().quiet = expected_.back();
    }
  }
}

std::span<const Way> Costs::Expected(Clock::time_point now, Nanos wake) {
  for (size_t i = 0; i < records_.size(); ++i) {
    const Record& record = records_[i];
    const bool live = record.team_samples >= kTeamSamples && !record.TeamLapsed(now);
    Way& way = expected_[i];
    way.first = live ? record.team_time.value() : Scaled(record.quiet.first, slowdown_.value());
    way.further = Scaled(record.quiet.further, slowdown_.value());
    way.wake = live ? Nanos(0) : wake;  // Live timings include the waking.
  }
  return expected_;
}

std::optional<Way> Costs::TakeTrial(Clock::time_point now, int threads) {
  Record* due = nullptr;
  for (Record& record : records_) {
    if (record.quiet.threads > threads || record.next_trial > now) continue;
    if (due == nullptr || record.next_trial < due->next_trial) due = &record;
  }
  if (due == nullptr) return std::nullopt;
  due->next_trial = now + due->pause;
  due->pause = std::min(due->pause * 3, kLongestPause);
  return due->quiet;
}

void Costs::AddTrial(const Way& way, TrialTimes times) {
  Record& record = *Find(way);
  TrialTimes& best = record.best;
  best = {std::min(best.one, times.one), std::min(best.several, times.several)};
  record.quiet.first = best.one;
  // Noise must not make further vectors look free, or dearer than the first.
  record.quiet.further =
      std::clamp((best.several - best.one) / (TrialTimes::kSeveral - 1), best.one / 4, best.one);
}

void Costs::AddLive(const Plan& plan, Nanos time, Clock::time_point now) {
  Record* record = Find(plan.way);
  if (record == nullptr || !record->quiet.measured()) return;
  if (plan.way.threads == 1) {
    slowdown_.Add(std::chrono::duration<double>(time) / record->quiet.Cost(plan.operations));
    return;
  }
  if (record->TeamLapsed(now)) record->team_samples = 0;
  record->team_time.Add(time);
  record->team_samples = std::min(record->team_samples + 1, kTeamSamples);
  record->team_last_ran = now;
}

Costs::Record* Costs::Find(const Way& way) {
  const auto found = std::ranges::find_if(records_, [&](const Record& record) {
    return record.quiet.strategy == way.strategy && record.quiet.threads == way.threads;
  });
  return found == records_.end() ? nullptr : &*found;
}

}  // namespace ecsm::server
