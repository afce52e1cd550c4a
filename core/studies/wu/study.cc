// Wu's Table 1, his cost formulas, and what the sequence of operations gives away.
#include <set>

#include "report/heat.h"
#include "wu/traces.h"

namespace ecsm::studies::wu {
namespace {

constexpr std::array kTable1 = {1.24, 1.37, 1.45, 1.51, 1.54, 1.55, 1.48, 1.36};  // From n = 1.
constexpr int kMostHalvings = kTable1.size();

struct Variant {
  Variant(const char* name, CurveId id, PartMethod method, const Options& options)
      : name(name),
        curve(id),
        method(method),
        problems(RandomProblems(curve, options.quick ? 16 : 64)) {}

  const char* name;
  StudyCurve curve;
  PartMethod method;
  std::vector<Problem> problems;
};

int Enter(Heat& heat, const Variant& variant, PartMethod method, int n, Micros latency) {
  const int ranks = 1 << n;
  const auto execution =
      std::make_shared<Execution>(variant.curve, Layout{Topology::kHypercube, ranks}, method);
  const auto call = [=, &variant, next = size_t{0}]() mutable {
    execution->Load(variant.problems, next++);
    Crew crew = CrewOf(ranks, {});
    const Micros time =
        Fits(ranks) ? crew.Time([&] { execution->RunOn(crew); }) : execution->RunModel(latency);
    execution->Check();
    return time;
  };
  return heat.Add(call, !Fits(ranks));
}

Table Table1(const Variant& plain, const Variant& always, const Options& options) {
  const Micros latency = MeasureRoundTrip(sizeof(Point)) / 2;
  Heat heat;
  for (const Variant* variant : {&plain, &always}) {
    for (int n = 0; n <= kMostHalvings; ++n) Enter(heat, *variant, variant->method, n, latency);
  }
  const int window = Enter(heat, plain, PartMethod::kWindowNaf, 0, latency);
  heat.AddService(Curve::kP256, Operation::kEcdh);
  heat.Run(options);

  Table table("Table 1, on P-256. The paper's is on a cluster, from 7,130 us on one processor.", 1,
              {"Method", "Processors", "Plain us", "Speed-up", "Paper", "Always us", "Speed-up"});
  constexpr int kAlways = kMostHalvings + 1;
  for (int n = 0; n <= kMostHalvings; ++n) {
    table.Add({n == 0 ? "double-and-add" : "partition", std::to_string(1 << n), heat.TimeCell(n),
               heat.SpeedUpCell(n, 0), Ratio(n == 0 ? 1 : kTable1[n - 1]),
               heat.TimeCell(kAlways + n), heat.SpeedUpCell(kAlways + n, kAlways)});
  }
  table.Add({"5-NAF", "1", heat.TimeCell(window), heat.SpeedUpCell(window, 0)});
  for (const int threads : {1, 2}) {
    const int best = heat.Fastest(window + 1, heat.size(), threads);
    table.Add({"service: " + heat.contender(best).strategy, std::to_string(threads), "", "", "",
               heat.TimeCell(best), heat.SpeedUpCell(best, kAlways)});
  }
  return table;
}

Table Counts(const Variant& plain, const Variant& always) {
  Table table("Operations of the processor that finishes, counted (a mean over " +
                  std::to_string(plain.problems.size()) + " scalars) and by his formulas.",
              0,
              {"Processors", "Plain doublings", "Formula", "Additions", "Formula",
               "Always doublings", "Formula", "Additions", "Formula"});
  for (int n = 0; n <= kMostHalvings; ++n) {
    Row& row = table.Add({std::to_string(1 << n)});
    for (const Variant* variant : {&plain, &always}) {
      const auto& [name, curve, method, problems] = *variant;
      std::string all;
      for (const Problem& problem : problems) all += Trace(curve, problem, n, method)[0];
      const auto mean = [&, count = static_cast<double>(problems.size())](char operation) {
        return Figure(static_cast<double>(std::ranges::count(all, operation)) / count);
      };
      row.insert(row.end(), {mean('D'), Figure(curve.bits), mean('A'),
                             Figure(PredictedAdditions(curve.bits, n, method))});
    }
  }
  return table;
}

void PrintTraces(const Variant& plain, const Variant& always, std::ostream& out) {
  constexpr int kHalvings = 2;
  constexpr int kShownBits = 32;
  Table table("What the traces of all four processors give away.", 1,
              {"Method", "Scalars", "Different traces", "Scalars recovered"});
  out << "\nThe first operations of the first of four processors (D doubling, A addition).\n\n";
  for (const Variant* variant : {&plain, &always}) {
    std::set<Traces> different;
    int recovered = 0;
    for (const Problem& problem : variant->problems) {
      const Traces traces = Trace(variant->curve, problem, kHalvings, variant->method);
      const mpz_class k = IntegerOf(problem.k);
      different.insert(traces);
      recovered += ReadScalar(traces, variant->curve.bits) == k ? 1 : 0;
      if (&problem - variant->problems.data() >= 2) continue;
      const mpz_class top = (k >> (variant->curve.bits - kShownBits)) + (1UL << kShownBits);
      out << "    " << traces[0].substr(0, 2 * kShownBits) << "  k = " << top.get_str(16).substr(1)
          << "..., " << variant->name << "\n";
    }
    table.Add({variant->name, std::to_string(variant->problems.size()),
               std::to_string(different.size()), std::to_string(recovered)});
  }
  out << table;
}

}  // namespace
}  // namespace ecsm::studies::wu

void ecsm::studies::StudyWu(const Options& options, std::ostream& out) {
  using namespace wu;
  const Variant plain("plain", CurveId::kP256, PartMethod::kBinary, options);
  const Variant always("always", CurveId::kP256Complete, PartMethod::kAddAlways, options);
  out << Table1(plain, always, options);
  out << Counts(plain, always);
  PrintTraces(plain, always, out);
}
