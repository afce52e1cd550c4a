// Times each secret kernel on this processor with the scalar 1 and with random scalars, mixed at
// random, and prints Welch's t between the two (Reparaz, Balasch and Verbauwhede, "Dude, is my code
// constant time?", 2017). Threaded methods run on real threads. It is a report, not a gate.
//
//   timing_report [SECONDS_PER_KERNEL [PART_OF_A_UNIT'S_NAME]]
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "ecsm/helper_pool.h"
#include "harness/seams.h"
#include "harness/subject.h"
#include "kernels/kernel_set.h"

namespace ecsm::test {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

struct Sample {
  double time;
  bool fixed;
};

double WelchT(std::span<const Sample> samples) {
  std::array<double, 2> count{}, mean{}, squares{};
  for (const auto [time, fixed] : samples) {
    const double step = time - mean[fixed];
    mean[fixed] += step / ++count[fixed];
    squares[fixed] += step * (time - mean[fixed]);
  }
  const auto error = [&](int i) { return squares[i] / (count[i] - 1) / count[i]; };
  return std::abs(mean[0] - mean[1]) / std::sqrt(error(0) + error(1));
}

// The slowest samples are mostly interruptions, so the test is repeated without them.
double LargestT(std::vector<Sample> samples) {
  std::ranges::sort(samples, {}, &Sample::time);
  double largest = 0;
  for (const size_t percent : {50, 90, 100}) {
    largest = std::max(largest, WelchT(std::span(samples).first(samples.size() * percent / 100)));
  }
  return largest;
}

std::vector<Sample> Measure(const Unit& unit, const Kernel& kernel, const KernelSeam& run,
                            Seconds duration) {
  constexpr size_t kRound = 100;
  const int threads = kernel.method.min_threads;
  const HelperPool pool(threads - 1, std::chrono::microseconds(200));
  Team team(pool.helpers(), {.wait_for_helpers = true});

  Product peer{};
  peer.k = {5};
  Team alone;
  KernelSet(UnitsFor(Backend::kPortable))
      .Find(unit.curve, ProductKind::kGenerator, Strategy::kSequential, 1)({&peer, 1}, alone);

  std::mt19937_64 random(std::random_device{}());
  const size_t bits = Info(unit.curve).order_bits - 1;
  const size_t lanes = kernel.method.lanes;
  std::vector<Sample> samples;
  for (const auto end = Clock::now() + duration; Clock::now() < end;) {
    // A round's inputs are made beforehand, since making them takes longer for one class.
    std::vector<Product> products(kRound * lanes, peer);
    const size_t first = samples.size();
    for (size_t i = 0; i < kRound; ++i) samples.push_back({0, random() % 2 == 0});
    for (size_t i = 0; i < products.size(); ++i) {
      Words& k = products[i].k = {1};
      if (samples[first + i / lanes].fixed) continue;
      std::generate_n(k.begin(), bits / 64 + 1, std::ref(random));
      k[bits / 64] &= (uint64_t{1} << bits % 64) - 1;
    }
    for (size_t i = 0; i < kRound; ++i) {
      const Clock::time_point start = Clock::now();
      run(kernel, std::span(products).subspan(i * lanes, lanes), team);
      samples[first + i].time = Seconds(Clock::now() - start).count();
    }
  }
  return samples;
}

void PrintRow(const std::string& name, const Kernel& kernel, const std::vector<Sample>& samples) {
  const double t = LargestT(samples);
  std::printf("%-36s %-9s %-18s %8zu %7.1f%s\n", name.c_str(),
              kernel.kind == ProductKind::kPoint ? "point" : "generator",
              std::string(Name(kernel.method.strategy)).c_str(), samples.size(), t,
              t > 10 ? "  differs" : "");
}

void AsShipped(const Kernel& kernel, std::span<Product> products, Team& team) {
  kernel.multiply(products, team);
}

// Takes a few cycles for each bit that is set in the scalar.
void WithTimingLeak(const Kernel& kernel, std::span<Product> products, Team& team) {
  for (volatile uint64_t word : products[0].k) {
    while (word != 0) word = word & (word - 1);
  }
  kernel.multiply(products, team);
}

void Report(Seconds duration, std::string_view wanted) {
  std::printf("%-36s %-9s %-18s %8s %7s\n", "unit", "times", "strategy", "samples", "|t|");
  const std::vector<NamedUnit> units = FastUnits();
  const Unit& first = *units.front().unit;
  PrintRow("a planted leak, which must differ", first.kernels[0],
           Measure(first, first.kernels[0], WithTimingLeak, duration));
  for (const NamedUnit& named : units) {
    if (!ProcessorRuns(named) || named.name.find(wanted) == std::string::npos) continue;
    for (const Kernel& kernel : named.unit->kernels) {
      if (kernel.kind == ProductKind::kVerify) continue;
      PrintRow(named.name, kernel, Measure(*named.unit, kernel, AsShipped, duration));
    }
  }
}

}  // namespace
}  // namespace ecsm::test

int main(int argc, char** argv) {
  ecsm::test::Report(ecsm::test::Seconds(argc > 1 ? std::stod(argv[1]) : 1),
                     argc > 2 ? argv[2] : "");
}
