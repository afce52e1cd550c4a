// One way to do one operation, and timing several of them against each other.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "ecsm/curve.h"
#include "ecsm/operations.h"

namespace ecsm::bench {

using Clock = std::chrono::steady_clock;
using Micros = std::chrono::duration<double, std::micro>;

inline constexpr std::string_view kOurs = "ecsm";
inline constexpr std::string_view kFloor = "floor";

struct Contender {
  std::string library;  // kOurs, kFloor or a peer.
  std::string backend{};
  std::string strategy{};
  std::string variant{};  // Empty for the job that the peers do. See VariantContenders.
  int threads = 1;
  int batch = 1;  // Operations to a call.
  // A floor, or a team too large for this machine, whose shares were timed one after another.
  bool modelled = false;
  // Makes one call and returns how long it took. Throws if the call fails.
  std::function<Micros()> call{};
};

// Turns a function that does the work into a Contender::call.
template <typename Work>
std::function<Micros()> Timed(Work work) {
  return [work = std::move(work)]() mutable -> Micros {
    const Clock::time_point start = Clock::now();
    work();
    return Clock::now() - start;
  };
}

struct Timing {
  Contender contender;
  std::vector<double> rounds;  // Microseconds per operation in each round.
};

std::vector<Timing> Untimed(std::vector<Contender> contenders);

// Every contender in turn runs for about `slice`. A noisy spell then hits them all.
void AddRound(std::vector<Timing>& timings, Micros slice);

// Some rounds, one straight after another.
std::vector<Timing> Interleave(std::vector<Contender> contenders, int rounds, Micros slice);

double Quantile(std::vector<double> values, double fraction);

// How many times as fast as `baseline`: the median of the rounds' ratios.
double SpeedUp(const Timing& timing, const Timing& baseline);

}  // namespace ecsm::bench
