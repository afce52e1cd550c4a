// What each thread of one multiplication did, and when.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "common/crew.h"

namespace ecsm::studies::robert {

enum class Activity : char {
  kIdle = ' ',
  kWaiting = '.',
  kRecoding = 'r',
  kDoubling = 'D',
  kHalving = 'H',
  kAdding = 'A',
  kRescue = 'R',
  kFinishing = 'F',  // Summing the buckets and the two sides, and the last inversion.
};

class Timeline {
 public:
  Timeline() {
    for (Row& row : rows_) row.events.reserve(1024);
    start_ = Clock::now();
  }

  // Each thread writes its own row only.
  void Begin(int thread, Activity activity) {
    rows_[thread].events.push_back({Clock::now() - start_, activity});
  }

  // For a model, which runs in turn what would run at once. What follows is drawn from the start.
  void Rewind() { start_ = Clock::now(); }
  // What follows is drawn after all that has been.
  void Join() {
    Micros end{};
    for (const Row& row : rows_) end = std::max(end, row.events.back().time);
    start_ = Clock::now() - std::chrono::duration_cast<Clock::duration>(end);
  }

  // The caller's row ends last.
  Micros length() const { return rows_[0].events.back().time; }

  // A letter for the middle of each step of time.
  std::string Draw(int thread, Micros step) const {
    const std::vector<Event>& events = rows_[thread].events;
    std::string letters;
    for (Micros time = step / 2; time < events.back().time; time += step) {
      const auto next = std::ranges::upper_bound(events, time, {}, &Event::time);
      letters += static_cast<char>(next == events.begin() ? Activity::kIdle : next[-1].activity);
    }
    return letters;
  }

  // The time of a thread's first run of work, less its waits.
  Micros Busy(int thread) const {
    const std::vector<Event>& events = rows_[thread].events;
    Micros busy{};
    for (size_t i = 0; events[i].activity != Activity::kIdle; ++i) {
      if (events[i].activity != Activity::kWaiting) busy += events[i + 1].time - events[i].time;
    }
    return busy;
  }

 private:
  struct Event {
    Micros time;
    Activity activity;
  };
  struct alignas(128) Row {
    std::vector<Event> events;
  };

  std::array<Row, 4> rows_;
  Clock::time_point start_;
};

}  // namespace ecsm::studies::robert
