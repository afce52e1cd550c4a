#include "gunner/experiment.h"

#include "report/heat.h"

namespace ecsm::studies::gunner {
namespace {

std::string LayoutName(const Layout& layout) {
  constexpr const char* kNames[] = {"independent", "hypercube", "tree", "chain"};
  return kNames[static_cast<int>(layout.topology)];
}

}  // namespace

std::vector<Layout> LayoutsOn(std::initializer_list<int> counts) {
  using enum Topology;
  std::vector<Layout> layouts;
  for (const int ranks : counts) {
    layouts.insert(layouts.end(), {{kIndependent, ranks}, {kHypercube, ranks}, {kChain, ranks}});
    if (ranks > 2) layouts.push_back({kTree, ranks - 1});
  }
  return layouts;
}

Experiment::Experiment(std::vector<Layout> layouts, const Options& options)
    : options_(options), layouts_(1) {
  std::ranges::stable_sort(layouts, {}, &Layout::topology);
  for (const Layout& layout : layouts) {
    if (layout.topology != Topology::kIndependent) layouts_.push_back(layout);
  }
  for (Layout layout : layouts) {
    layout.jobs = options.quick ? 16 : 64;
    layouts_.push_back(layout);
  }
  for (int id = 0; id <= static_cast<int>(CurveId::kK571); ++id) {
    const StudyCurve& curve = curves_.emplace_back(static_cast<CurveId>(id));
    for (const Layout& layout : layouts_) {
      executions_.emplace_back(curve, layout, PartMethod::kWindowNaf);
    }
  }
}

std::vector<Experiment::Result> Experiment::Measure(size_t curve, const Transport& transport) {
  const std::vector<Problem> problems = RandomProblems(curves_[curve], options_.quick ? 8 : 64);
  std::vector<std::vector<double>> overheads(layouts_.size());
  Heat heat;
  for (size_t i = 0; i < layouts_.size(); ++i) {
    const auto call = [&, i, number = static_cast<int>(curve * layouts_.size() + i)] {
      execution(number).Load(problems, overheads[i].size());
      const auto [time, busy] = transport(number);
      execution(number).Check();
      overheads[i].push_back(1 - busy / (layouts_[i].ranks * time));
      return time;
    };
    heat.Add(call, false, layouts_[i].jobs);
  }
  heat.Run(options_);
  std::vector<Result> results;
  results.reserve(layouts_.size());
  for (int i = 0; i < heat.size(); ++i) {
    results.push_back({heat.SpeedUp(i, 0), bench::Quantile(overheads[i], 0.5)});
  }
  return results;
}

int Experiment::CheckAll(const Transport& transport) {
  int number = 0;
  int products = 0;
  for (const StudyCurve& curve : curves_) {
    const std::vector<Problem> problems = RandomProblems(curve, 8);
    for (const Layout& layout : layouts_) {
      execution(number).Load(problems, number);
      transport(number);
      execution(number++).Check();
      products += layout.jobs;
    }
  }
  return products;
}

void Experiment::Run(const Transport& transport, int most_ranks, Micros latency,
                     const std::string& where, std::ostream& out) {
  const auto run_or_model = [&](int number) -> Outcome {
    if (execution(number).plan().layout.ranks <= most_ranks) return transport(number);
    return {execution(number).RunModel(latency), execution(number).Busy()};
  };
  Row heading = {"Layout", "Ranks"};
  std::vector<std::vector<Result>> results;
  for (const StudyCurve& curve : curves_) {
    heading.push_back(curve.name);
    results.push_back(Measure(results.size(), run_or_model));
  }
  Table speed_up(
      "Speed-up of one multiplication " + where +
          ". Without pipelining, this is also\n"
          "the throughput. Paper: prime curves mostly slow down, and Koblitz curves gain.",
      1, heading);
  Table throughput("Throughput with pipelining " + where +
                       ", relative to one rank.\n"
                       "Paper: independent jobs are best, and a chain beats a tree.",
                   1, heading);
  heading.insert(heading.begin() + 1, "Pipelined");
  Table overhead(
      "Overhead " + where +
          ": the share of the ranks' time spent waiting and on\n"
          "messages. Paper: it grows with the ranks, and a tree's inner nodes mostly wait.",
      2, heading);
  for (size_t i = 1; i < layouts_.size(); ++i) {
    const Layout& layout = layouts_[i];
    const bool pipelined = layout.jobs > 1;
    const std::string ranks = std::to_string(layout.ranks);
    Row& gains = (pipelined ? throughput : speed_up).Add({LayoutName(layout), ranks});
    Row& losses = overhead.Add({LayoutName(layout), pipelined ? "yes" : "no", ranks});
    for (const std::vector<Result>& of_curve : results) {
      gains.push_back(Ratio(of_curve[i].speed_up, layout.ranks > most_ranks));
      losses.push_back(Percent(of_curve[i].overhead, layout.ranks > most_ranks));
    }
  }
  out << speed_up << throughput << overhead;
}

}  // namespace ecsm::studies::gunner
