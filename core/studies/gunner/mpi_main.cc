// Gunner's experiment with a process for each rank: mpiexec -n 4 ecsm-gunner-mpi [--quick].
// Rank 0 sends out the scalars and points, and times a run until it has every product back.
#include <mpi.h>

#include <bit>
#include <iostream>

#include "contender.h"
#include "cpus.h"
#include "gunner/experiment.h"

namespace ecsm::studies::gunner {
namespace {

// A step's result is tagged with kFirstStepTag plus its number.
enum Tag : uint8_t { kCommandTag, kBusyTag, kEchoTag, kFirstStepTag };
constexpr int kStop = -1;

// MPI ends the job on any error, so its calls need no checks.
class Rank {
 public:
  Rank(Experiment& experiment, int rank) : experiment_(experiment), rank_(rank) {}

  Experiment::Outcome Lead(int number) {
    Execution& execution = experiment_.execution(number);
    const int ranks = execution.plan().layout.ranks;
    const Clock::time_point start = Clock::now();
    for (int rank = 1; rank < ranks; ++rank) {
      Send(std::span(&number, 1), rank, kCommandTag);
      Send(execution.problems(), rank, kCommandTag);
    }
    RunSteps(execution);
    Experiment::Outcome outcome = {Clock::now() - start, execution.Busy()};
    for (int rank = 1; rank < ranks; ++rank) {
      Micros busy;
      Receive(std::span(&busy, 1), rank, kBusyTag);
      outcome.busy += busy;
    }
    return outcome;
  }

  // For ranks 0 and 1 together: half the time in which a point goes there and back.
  Micros MeasureLatency() {
    Point point{};
    std::vector<double> times(1001);
    for (double& time : times) {
      const Clock::time_point start = Clock::now();
      if (rank_ == 1) Receive(std::span(&point, 1), 0, kEchoTag);
      Send(std::span(&point, 1), 1 - rank_, kEchoTag);
      FinishSending();
      if (rank_ == 0) Receive(std::span(&point, 1), 1, kEchoTag);
      time = Micros(Clock::now() - start).count();
    }
    return Micros(bench::Quantile(times, 0.5) / 2);
  }

  void Dismiss(int ranks) {
    for (int rank = 1; rank < ranks; ++rank) Send(std::span(&kStop, 1), rank, kCommandTag);
    FinishSending();
  }

  void Serve() {
    for (int number = 0; Receive(std::span(&number, 1), 0, kCommandTag), number != kStop;) {
      Execution& execution = experiment_.execution(number);
      Receive(execution.problems(), 0, kCommandTag);
      RunSteps(execution);
      const Micros busy = execution.Busy();
      Send(std::span(&busy, 1), 0, kBusyTag);
      FinishSending();
    }
  }

 private:
  // No deadlock: sending never blocks, and the earliest step not yet done waits for nothing.
  void RunSteps(Execution& execution) {
    const std::vector<Step>& steps = execution.plan().steps;
    const auto result = [&](int i) {
      return steps[i].kind == Step::Kind::kExport
                 ? as_writable_bytes(std::span(&execution.product(steps[i].job), 1))
                 : as_writable_bytes(std::span(&execution.result(i), 1));
    };
    const auto fetch = [&](int i) {
      if (steps[i].rank != rank_) Receive(result(i), steps[i].rank, kFirstStepTag + i);
    };
    for (int i = 0; i < std::ssize(steps); ++i) {
      if (steps[i].rank != rank_) continue;
      for (const int input : steps[i].inputs) fetch(input);
      execution.Compute(i);
      if (steps[i].reader != rank_) Send(result(i), steps[i].reader, kFirstStepTag + i);
    }
    for (int i = 0; rank_ == 0 && i < std::ssize(steps); ++i) {
      if (steps[i].kind == Step::Kind::kExport) fetch(i);
    }
    FinishSending();
  }

  // The data must stay in place until FinishSending.
  template <typename T, size_t kExtent>
  void Send(std::span<T, kExtent> data, int rank, int tag) {
    MPI_Isend(data.data(), static_cast<int>(data.size_bytes()), MPI_BYTE, rank, tag, MPI_COMM_WORLD,
              &sending_.emplace_back());
  }

  void FinishSending() {
    MPI_Waitall(static_cast<int>(sending_.size()), sending_.data(), MPI_STATUSES_IGNORE);
    sending_.clear();
  }

  template <typename T, size_t kExtent>
  static void Receive(std::span<T, kExtent> data, int rank, int tag) {
    MPI_Recv(data.data(), static_cast<int>(data.size_bytes()), MPI_BYTE, rank, tag, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
  }

  Experiment& experiment_;
  int rank_;
  std::vector<MPI_Request> sending_;
};

void RunRank(std::span<char* const> arguments) {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const bool quick = arguments.size() == 1 && std::string_view(arguments[0]) == "--quick";
  if ((!quick && !arguments.empty()) || ranks < 2 || ranks > 16 ||
      !std::has_single_bit(static_cast<unsigned>(ranks))) {
    throw std::invalid_argument("usage: mpiexec -n 2|4|8|16 ecsm-gunner-mpi [--quick]");
  }
  const int cpus = bench::UsableCpus();
  bench::PinCaller(rank);
  // The largest job that fits also models the next size.
  const bool largest = ranks <= cpus && 2 * ranks > cpus;
  Experiment experiment(largest ? LayoutsOn({ranks, 2 * ranks}) : LayoutsOn({ranks}),
                        {.quick = quick});
  Rank self(experiment, rank);
  const Micros latency = largest && rank < 2 ? self.MeasureLatency() : Micros();
  if (rank != 0) return self.Serve();
  const auto lead = [&](int number) { return self.Lead(number); };
  if (ranks <= cpus) {
    experiment.Run(lead, ranks, latency, "on " + std::to_string(ranks) + " MPI ranks", std::cout);
  } else {
    const int products = experiment.CheckAll(lead);
    std::cout << "\n"
              << ranks << " MPI ranks gave " << products
              << " right products. They share CPUs here, so they are not timed.\n";
  }
  self.Dismiss(ranks);
}

}  // namespace
}  // namespace ecsm::studies::gunner

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  try {
    ecsm::studies::gunner::RunRank({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "ecsm-gunner-mpi: " << error.what() << '\n';
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  return MPI_Finalize();
}
