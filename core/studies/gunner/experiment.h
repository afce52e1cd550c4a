// Gunner's measurements on his ten curves, whatever it is that runs the ranks.
#pragma once

#include <deque>
#include <functional>

#include "partition/execution.h"
#include "studies.h"

namespace ecsm::studies::gunner {

class Experiment {
 public:
  struct Outcome {
    Micros time;
    Micros busy;  // Of all ranks together.
  };
  // Carries out the loaded execution of that number.
  using Transport = std::function<Outcome(int number)>;

  // Every process of an MPI job builds the same list of executions from the same arguments.
  Experiment(std::vector<Layout> layouts, const Options& options);

  Execution& execution(int number) { return executions_[number]; }

  // Prints tables of speed-up, throughput and overhead, each titled with `where`. A layout of more
  // than `most_ranks` is modelled, with messages that take `latency`.
  void Run(const Transport& transport, int most_ranks, Micros latency, const std::string& where,
           std::ostream& out);

  // Runs and checks every execution once, and returns the number of products.
  int CheckAll(const Transport& transport);

 private:
  struct Result {
    double speed_up;
    double overhead;
  };
  std::vector<Result> Measure(size_t curve, const Transport& transport);

  Options options_;
  // The one-rank baseline; each layout with one job; then each, and the independent ones, with
  // many.
  std::vector<Layout> layouts_;
  std::deque<StudyCurve> curves_;
  std::deque<Execution> executions_;  // For each curve, one for each layout.
};

// For each count 2^n: the hypercube, the chain and independent jobs on that many ranks, and the
// tree on one fewer, if that leaves it two leaves.
std::vector<Layout> LayoutsOn(std::initializer_list<int> counts);

}  // namespace ecsm::studies::gunner
