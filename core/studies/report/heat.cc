#include "report/heat.h"

#include "cpus.h"
#include "ours.h"

namespace ecsm::studies {

int Heat::Add(std::function<Micros()> call, bool modelled, int batch) {
  return Add({.library = "study", .batch = batch, .modelled = modelled, .call = std::move(call)});
}

int Heat::Add(bench::Contender contender) {
  contenders_.push_back(std::move(contender));
  return size() - 1;
}

int Heat::AddService(Curve curve, Operation operation) {
  const int first = size();
  const Engine engine;
  const auto material = std::make_shared<const bench::Material>(engine, curve);
  for (bench::Contender& contender : bench::OurContenders(engine, operation, material, 2)) {
    if (contender.batch == 1) Add(std::move(contender));
  }
  return first;
}

void Heat::Run(const Options& options) {
  timings_ = bench::Interleave(contenders_, options.rounds(), Micros(options.quick ? 200 : 1000));
}

double Heat::Time(int entry) const { return bench::Quantile(timings_[entry].rounds, 0.5); }

double Heat::SpeedUp(int entry, int baseline) const {
  return bench::SpeedUp(timings_[entry], timings_[baseline]);
}

int Heat::Fastest(int first, int last, int threads) const {
  int fastest = -1;
  for (int entry = first; entry < last; ++entry) {
    if (threads != 0 && contenders_[entry].threads != threads) continue;
    if (fastest < 0 || SpeedUp(entry, fastest) > 1) fastest = entry;
  }
  return fastest;
}

bool Fits(int threads) { return threads <= std::min(bench::UsableCpus(), kMaxThreads); }

Micros MeasureRoundTrip(size_t bytes) {
  if (!Fits(2)) return {};
  Crew crew(bench::PinnedHelpers(1));
  std::vector<uint64_t> words(bytes / sizeof(uint64_t));
  const auto touch_each_line = [&] {
    for (size_t i = 0; i < words.size(); i += 8) ++words[i];
  };
  std::vector<double> times(1001);
  for (double& time : times) {
    time = crew.Time([&] {
                 crew.Run([&](int thread) {
                   if (thread == 1) touch_each_line();
                 });
                 touch_each_line();
               })
               .count();
  }
  return Micros(bench::Quantile(times, 0.5));
}

Crew CrewOf(int threads, Micros round_trip) {
  return Fits(threads) ? Crew(bench::PinnedHelpers(threads - 1)) : Crew::Model(threads, round_trip);
}

}  // namespace ecsm::studies
