// Methods timed in turns against each other, and the threads that they get on this machine.
#pragma once

#include "common/crew.h"
#include "contender.h"
#include "report/table.h"
#include "studies.h"

namespace ecsm::studies {

class Heat {
 public:
  // Each returns the entry's number, counted from 0. `call` does `batch` operations, checks them
  // and returns their time.
  int Add(std::function<Micros()> call, bool modelled = false, int batch = 1);
  int Add(bench::Contender contender);
  // The service's methods for one request on one or two threads. Returns the number of the first.
  int AddService(Curve curve, Operation operation);

  void Run(const Options& options);

  int size() const { return static_cast<int>(contenders_.size()); }
  const bench::Contender& contender(int entry) const { return contenders_[entry]; }
  bool modelled(int entry) const { return contenders_[entry].modelled; }
  // Medians over the turns.
  double Time(int entry) const;  // In microseconds.
  double SpeedUp(int entry, int baseline) const;
  // Of the entries [first, last), and of those on `threads` threads if that is given.
  int Fastest(int first, int last, int threads = 0) const;

  std::string TimeCell(int entry) const { return Figure(Time(entry), modelled(entry)); }
  std::string SpeedUpCell(int entry, int baseline) const {
    return Ratio(SpeedUp(entry, baseline), modelled(entry));
  }

 private:
  std::vector<bench::Contender> contenders_;
  std::vector<bench::Timing> timings_;
};

// Whether that many threads each get a CPU.
bool Fits(int threads);

// How long a helper takes to rewrite `bytes` that the caller has just written, and the caller to
// read them back. On one CPU it cannot be measured, and counts as 0.
Micros MeasureRoundTrip(size_t bytes);

// Pinned threads if they fit, else a model.
Crew CrewOf(int threads, Micros round_trip);

}  // namespace ecsm::studies
