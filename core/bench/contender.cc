#include "contender.h"

#include <algorithm>
#include <cmath>

namespace ecsm::bench {

std::vector<Timing> Untimed(std::vector<Contender> contenders) {
  std::vector<Timing> timings;
  timings.reserve(contenders.size());
  for (Contender& contender : contenders) timings.push_back({std::move(contender), {}});
  return timings;
}

void AddRound(std::vector<Timing>& timings, Micros slice) {
  for (Timing& timing : timings) {
    timing.contender.call();  // Warms the caches and wakes the helpers.
    std::vector<double> calls;
    const Clock::time_point start = Clock::now();
    while (calls.empty() || Clock::now() - start < slice) {
      calls.push_back(timing.contender.call().count() / timing.contender.batch);
    }
    timing.rounds.push_back(Quantile(std::move(calls), 0.5));
  }
}

std::vector<Timing> Interleave(std::vector<Contender> contenders, int rounds, Micros slice) {
  std::vector<Timing> timings = Untimed(std::move(contenders));
  for (int round = 0; round < rounds; ++round) AddRound(timings, slice);
  return timings;
}

double Quantile(std::vector<double> values, double fraction) {
  const auto place =
      values.begin() + std::lround(fraction * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

double SpeedUp(const Timing& timing, const Timing& baseline) {
  std::vector<double> ratios(timing.rounds.size());
  std::ranges::transform(baseline.rounds, timing.rounds, ratios.begin(), std::divides());
  return Quantile(std::move(ratios), 0.5);
}

}  // namespace ecsm::bench
