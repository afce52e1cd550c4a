// The threads of one experiment: the core's Team, or a model of one on a machine with more cores.
#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

#include "ecsm/team.h"

namespace ecsm::studies {

using Clock = std::chrono::steady_clock;
using Micros = std::chrono::duration<double, std::micro>;

class Crew {
 public:
  // The caller and these helpers, each of which computes its share however late it is.
  explicit Crew(std::span<Helper* const> helpers = {},
                std::chrono::microseconds spin = std::chrono::milliseconds(2))
      : team_(helpers, {.wait_for_helpers = true, .spin = spin}), size_(team_.size()) {}

  // The caller computes the shares one after another. A run counts as its longest share plus
  // `round_trip`, the time to start the others and to hear back from them.
  static Crew Model(int size, Micros round_trip) {
    Crew crew;
    crew.size_ = size;
    crew.round_trip_ = round_trip;
    return crew;
  }

  int size() const { return size_; }
  bool modelled() const { return size_ > team_.size(); }

  // As Team::Run.
  template <typename Share>
  void Run(const Share& share) {
    if (size_ == 1) return share(0);
    if (!modelled()) return team_.Run(share);
    const Clock::time_point start = Clock::now();
    Clock::time_point last = start;
    Clock::duration longest{};
    for (int i = 0; i < size_; ++i) {
      share(i);
      const Clock::time_point now = Clock::now();
      longest = std::max(longest, now - std::exchange(last, now));
    }
    saved_ += last - start - longest - round_trip_;
  }

  // Stands for two crews like this one, which do first() and second() at the same time.
  template <typename First, typename Second>
  void ModelSideBySide(const First& first, const Second& second) {
    const Micros one = Time(first);
    saved_ += std::min(one, Time(second));
  }

  int Await(const std::atomic<int>& counter, int target) const {
    return team_.Await(counter, target);
  }

  // How long work() took, or would have taken on the modelled threads.
  template <typename Work>
  Micros Time(const Work& work) {
    const Micros saved_before = saved_;
    const Clock::time_point start = Clock::now();
    work();
    return Clock::now() - start - (saved_ - saved_before);
  }

 private:
  Team team_;
  int size_;
  Micros round_trip_{};
  Micros saved_{};  // By all models so far.
};

}  // namespace ecsm::studies
