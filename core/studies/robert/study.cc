// Robert's Table 5, his choices of recoding and hand-over, and his Figure 2.
#include <deque>

#include "report/heat.h"
#include "robert/multiplier.h"

namespace ecsm::studies::robert {
namespace {

using enum Sides;

constexpr std::array kCurves = {CurveId::kB233, CurveId::kB409, CurveId::kW255, CurveId::kQ255};
constexpr std::array kHeadStarts = {0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7};
constexpr std::array kHalvedShares = {0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75};

// A row of Table 5, in thousands of cycles for each of kCurves.
struct PaperRow {
  const char* name;
  Sides sides;
  bool pipelined;
  std::array<double, 4> total;
  std::vector<std::array<double, 4>> threads;  // In the order of Multiplier's.
};

// clang-format off
const PaperRow kTable5[] = {
    {"double-and-add", kDoubling, false, {159, 706, 256.6, 222.6}, {}},
    {"halve-and-add", kHalving, false, {135, 534}, {}},
    {"double/halve split", kBoth, false, {98, 347}, {}},
    {"doubling producer", kDoubling, true, {154.6, 598.5, 218.6, 184.0},
     {{114.7, 505.7, 169.0, 134.4}, {120.7, 522.9, 126.0, 87.4}}},
    {"halving producer", kHalving, true, {126.6, 430.2}, {{81.6, 300.1}, {85.1, 373.5}}},
    {"both producers", kBoth, true, {133.3, 324.4},
     {{44.7, 202.4}, {67.1, 199.6}, {39.3, 200.7}, {55.6, 217.5}}},
};
// clang-format on

// One method at work on a list of problems.
class Runner {
 public:
  // A time is the mean of this many, so that it includes the rescues.
  static constexpr int kBatch = 16;

  Runner(const StudyCurve& curve, std::span<const Problem> problems, const Method& method,
         Micros round_trip)
      : problems_(problems),
        multiplier_(curve, method),
        crew_(CrewOf(Fits(method.threads()) ? method.threads() : 2, round_trip)) {}

  Micros Next(Timeline* timeline = nullptr) {
    const Problem& problem = problems_[runs_++ % problems_.size()];
    Coordinates product;
    const Micros time =
        crew_.Time([&] { product = multiplier_.Multiply(problem.k, problem.p, crew_, timeline); });
    problem.Check(product);
    rescues_ += multiplier_.rescued() ? 1 : 0;
    return time;
  }

  // The run of median length among a batch, and its time.
  std::pair<Timeline, Micros> TypicalRun() {
    std::vector<std::pair<Timeline, Micros>> runs;
    for (int i = 0; i < kBatch; ++i) {
      Timeline timeline;
      const Micros time = Next(&timeline);
      runs.emplace_back(std::move(timeline), time);
    }
    std::ranges::sort(runs, {}, [](const auto& run) { return run.second; });
    return runs[kBatch / 2];
  }

  double rescue_rate() const { return static_cast<double>(rescues_) / runs_; }

 private:
  std::span<const Problem> problems_;
  Multiplier multiplier_;
  Crew crew_;
  int runs_ = 0;
  int rescues_ = 0;
};

// The experiments on one of kCurves.
class CurveStudy {
 public:
  CurveStudy(size_t column, const Options& options, Micros round_trip)
      : column_(column),
        options_(options),
        round_trip_(round_trip),
        curve_(kCurves[column]),
        problems_(RandomProblems(curve_, options.quick ? 16 : 64)) {}

  bool halves() const { return column_ < 2; }

  void AddTable5(Table& table) {
    std::vector<std::pair<const PaperRow*, Method>> rows;
    for (const PaperRow& row : kTable5) {
      if (row.sides == kDoubling || halves()) rows.emplace_back(&row, Tuned(row));
    }
    Heat heat = NewHeat();
    for (const auto& [row, method] : rows) Enter(heat, method);
    const int first_waiting = heat.size();
    Enter(heat, {kDoubling, true, kNaf, Handover::kBusyWait});
    if (halves()) Enter(heat, {kHalving, true, kNaf, Handover::kBusyWait});
    const int wider = Enter(heat, {.sides = halves() ? kHalving : kDoubling, .width = 5});
    if (halves()) heat.AddService(column_ == 0 ? Curve::kB233 : Curve::kB409, Operation::kEcdh);
    heat.Run(options_);

    const auto add = [&](int entry, const std::string& name, int threads) -> Row& {
      return table.Add({curve_.name, name, std::to_string(threads), heat.TimeCell(entry),
                        heat.SpeedUpCell(entry, 0)});
    };
    for (int entry = 0; entry < std::ssize(rows); ++entry) {
      const auto& [paper, method] = rows[entry];
      Row& row = add(entry, paper->name, method.threads());
      row.push_back(Ratio(kTable5[0].total[column_] / paper->total[column_]));
      row.push_back(Figure(paper->total[column_]));
      if (method.pipelined) AddThreadDetails(row, *paper, runners_[entry], heat.modelled(entry));
    }
    add(first_waiting, "doubling producer, busy-waiting", 2);
    if (halves()) add(first_waiting + 1, "halving producer, busy-waiting", 2);
    add(wider, halves() ? "halve-and-add, 5-NAF" : "double-and-add, 5-NAF", 1);
    for (int threads = 1; halves() && threads <= 2; ++threads) {
      const int best = heat.Fastest(wider + 1, heat.size(), threads);
      add(best, "service: " + heat.contender(best).strategy, threads);
    }
  }

  // One column of each table.
  void CompareChoices(Sides sides, std::vector<Row>& recodings, std::vector<Row>& handovers) {
    Heat heat = NewHeat();
    for (const bool pipelined : {false, true}) {
      for (const int width : {kBinary, kNaf, 4}) Enter(heat, {sides, pipelined, width});
    }
    const int first_handover = heat.size();
    for (const Handover way : {Handover::kMutex, Handover::kCondition, Handover::kBusyWait}) {
      Enter(heat, {sides, true, kNaf, way});
    }
    const int first_head_start = heat.size();
    for (const double share : kHeadStarts) {
      Enter(heat, {sides, true, kNaf, Handover::kHeadStart, share});
    }
    heat.Run(options_);

    const std::string name = curve_.name + (sides == kHalving ? " halving" : "");
    recodings[0].push_back(name);
    handovers[0].push_back(name);
    constexpr int kOneThreadNaf = 1;
    for (int entry = 0; entry < heat.size(); ++entry) {
      std::string cell = heat.SpeedUpCell(entry, kOneThreadNaf);
      if (entry >= first_head_start && !heat.modelled(entry)) {
        cell += " (" + Percent(runners_[entry].rescue_rate()) + ")";
      }
      (entry < first_handover ? recodings[1 + entry] : handovers[1 + entry - first_handover])
          .push_back(cell);
    }
  }

  void DrawTimelines(std::ostream& out, const std::vector<std::pair<const char*, Method>>& cases) {
    constexpr int kColumns = 88;
    std::vector<Timeline> timelines;
    Micros longest{};
    for (const auto& [name, method] : cases) {
      timelines.push_back(Runner(curve_, problems_, method, round_trip_).TypicalRun().first);
      longest = std::max(longest, timelines.back().length());
    }
    for (size_t i = 0; i < cases.size(); ++i) {
      const auto& [name, method] = cases[i];
      out << "\n    " << curve_.name << ", " << name << ": "
          << Figure(timelines[i].length().count()) << " us\n";
      for (int thread = 0; thread < method.threads(); ++thread) {
        out << "    " << thread << " " << timelines[i].Draw(thread, longest / kColumns) << "\n";
      }
    }
  }

  // The paper's recoding and hand-over, with the split and the head start that are fastest here.
  Method Tuned(const PaperRow& row) {
    Method method = {row.sides, row.pipelined, halves() && !row.pipelined ? 4 : kNaf};
    if (row.sides == kBoth) Tune(method, &Method::halved_share, kHalvedShares);
    if (row.pipelined) {
      method.handover = Handover::kHeadStart;
      Tune(method, &Method::head_start, kHeadStarts);
    }
    return method;
  }

 private:
  Heat NewHeat() {
    runners_.clear();
    return {};
  }

  int Enter(Heat& heat, const Method& method) {
    Runner& runner = runners_.emplace_back(curve_, problems_, method, round_trip_);
    const auto batch = [&runner] {
      Micros time{};
      for (int i = 0; i < Runner::kBatch; ++i) time += runner.Next();
      return time;
    };
    return heat.Add(batch, !Fits(method.threads()), Runner::kBatch);
  }

  void Tune(Method& method, double Method::* parameter, std::span<const double> values) {
    Heat heat = NewHeat();
    for (const double value : values) {
      method.*parameter = value;
      Enter(heat, method);
    }
    heat.Run(options_);
    method.*parameter = values[heat.Fastest(0, heat.size())];
  }

  void AddThreadDetails(Row& row, const PaperRow& paper, Runner& runner, bool modelled) const {
    const auto [timeline, time] = runner.TypicalRun();
    std::string ours = modelled ? "~" : "";
    std::string theirs;
    for (int thread = 0; thread < std::ssize(paper.threads); ++thread) {
      const char* separator = thread == 0 ? "" : " ";
      ours += separator + Percent(timeline.Busy(thread) / time);
      theirs += separator + Percent(paper.threads[thread][column_] / paper.total[column_]);
    }
    row.insert(row.end(), {ours, theirs, Fits(2) ? Percent(runner.rescue_rate()) : ""});
  }

  size_t column_;
  const Options& options_;
  Micros round_trip_;
  StudyCurve curve_;
  std::vector<Problem> problems_;
  std::deque<Runner> runners_;  // Of the latest heat, by entry.
};

Table TableOfRows(const std::string& title, const std::vector<Row>& rows) {
  Table table(title, 1, rows[0]);
  for (const Row& row : std::span(rows).subspan(1)) table.Add(row);
  return table;
}

void PrintChoices(std::deque<CurveStudy>& curves, std::ostream& out) {
  std::vector<Row> recodings = {{"Recoding"},        {"binary, 1 thread"},  {"NAF, 1 thread"},
                                {"4-NAF, 1 thread"}, {"binary, 2 threads"}, {"NAF, 2 threads"},
                                {"4-NAF, 2 threads"}};
  std::vector<Row> handovers = {{"Hand-over"}, {"mutex"}, {"condition variable"}, {"busy-waiting"}};
  for (const double share : kHeadStarts) handovers.push_back({"head start of " + Percent(share)});
  for (CurveStudy& curve : curves) {
    curve.CompareChoices(kDoubling, recodings, handovers);
    if (curve.halves()) curve.CompareChoices(kHalving, recodings, handovers);
  }
  out << TableOfRows(
      "Recodings, with busy-waiting: speed-up over the NAF on one thread.\n"
      "Paper: the NAF is best on two threads.",
      recodings);
  out << TableOfRows(
      "Hand-over on two threads: speed-up over one, both by the NAF (and how often rescued).\n"
      "Paper: signals cost too much, a mutex matches busy-waiting, and the head start is best.",
      handovers);
}

void PrintTimelines(CurveStudy& b233, CurveStudy& w255, std::ostream& out) {
  if (!Fits(2)) {
    out << "\nTimelines: skipped, since they need two CPUs.\n";
    return;
  }
  out << "\nFigure 2: each thread's work. D doubling, H halving, A adding, r recoding, R rescue,\n"
         "F finishing (buckets and the inversion); a dot is waiting.\n";
  b233.DrawTimelines(
      out, {{"binary", {kHalving, true, kBinary}},
            {"NAF", {kHalving, true, kNaf}},
            {"4-NAF", {kHalving, true, 4}},
            {Fits(4) ? "both producers" : "both producers (model)", b233.Tuned(kTable5[5])}});
  w255.DrawTimelines(out,
                     {{"busy-waiting", {kDoubling, true}},
                      {"best head start", w255.Tuned(kTable5[3])},
                      {"head start of 5%", {kDoubling, true, kNaf, Handover::kHeadStart, 0.05}}});
}

}  // namespace
}  // namespace ecsm::studies::robert

void ecsm::studies::StudyRobert(const Options& options, std::ostream& out) {
  using namespace robert;
  const Micros round_trip = MeasureRoundTrip(sizeof(Point));
  Table table(
      "Table 5. Speed-ups are over the curve's first row; the paper's are on a Core i7-2600.\n"
      "Busy is each thread's working time as a share of the whole, producers first.",
      2,
      {"Curve", "Method", "Threads", "us", "Speed-up", "Paper", "Paper kcycles", "Busy",
       "Paper busy", "Rescued"});
  std::deque<CurveStudy> curves;
  for (size_t column = 0; column < kCurves.size(); ++column) {
    curves.emplace_back(column, options, round_trip).AddTable5(table);
  }
  out << table;
  PrintChoices(curves, out);
  PrintTimelines(curves[0], curves[2], out);
}
