// Table V of Arruda et al., the size at which threads pay, and a whole scalar multiplication.
#include "arruda/threaded_curve.h"
#include "common/sequential.h"
#include "report/heat.h"

namespace ecsm::studies::arruda {
namespace {

using enum Algorithm;

constexpr std::array kSizes = {128, 256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096, 8192, 16384};

struct Entry {
  const char* name;
  Method method;
  std::vector<double> paper;  // Microseconds on a Core i7, up to 4,096 bits.
};

const std::vector<double> kPaperSequential = {0.86, 0.47, 0.61, 0.83,  1.54,
                                              2.19, 4.52, 6.56, 13.01, 22.67};
constexpr int kSequentialEntries = 3;
// clang-format off
const Entry kEntries[] = {
    {"GMP's division", {kDivision}, {}},
    {"Montgomery by limbs", {kWordMontgomery}, {}},
    {"Montgomery", {kMontgomery}, {}},
    {"Montgomery", {kMontgomery, 2}, {5.73, 2.52, 2.73, 2.86, 3.12, 3.67, 5.65, 7.02, 11.60, 15.95}},
    {"bipartite", {kBipartite, 2}, {2.21, 0.85, 0.97, 1.08, 1.36, 1.83, 3.48, 4.63, 8.44, 11.83}},
    {"tripartite", {kTripartite, 2}, {}},
    {"2-ary v1", {kMultipartiteV1, 2}, {}},
    {"2-ary v2", {kMultipartiteV2, 2}, {}},
    {"Montgomery", {kMontgomery, 3}, {2.53, 2.61, 2.74, 2.65, 2.86, 3.10, 4.13, 5.24, 8.18, 10.50}},
    {"tripartite", {kTripartite, 3}, {}},
    {"2-ary v1", {kMultipartiteV1, 3}, {1.78, 1.93, 1.88, 2.01, 2.04, 2.51, 3.44, 4.27, 6.88, 9.02}},
    {"2-ary v2", {kMultipartiteV2, 3}, {1.01, 1.17, 1.10, 1.13, 1.39, 1.69, 2.99, 4.03, 7.38, 10.16}},
    {"Montgomery", {kMontgomery, 4}, {2.74, 2.81, 2.61, 2.72, 3.02, 3.73, 4.29, 5.37, 7.54, 9.85}},
    {"bipartite", {kBipartite, 4}, {2.88, 2.88, 2.99, 3.05, 3.21, 3.57, 4.01, 4.64, 7.40, 9.21}},
    {"4-ary v1", {kMultipartiteV1, 4, 4}, {4.26, 1.95, 1.98, 2.11, 2.39, 2.56, 3.38, 4.16, 6.89, 9.13}},
    {"4-ary v2", {kMultipartiteV2, 4, 4}, {1.16, 1.23, 1.32, 1.38, 1.63, 1.94, 2.95, 3.78, 7.76, 10.93}},
};
// clang-format on
constexpr int kEntryCount = std::size(kEntries);
constexpr int kTwoThreadBipartite = 4;

// a b^kLength by dependent products, as in a point formula.
class Chain {
 public:
  static constexpr int kLength = 16;

  Chain(int bits, const Method& method, const Crew& crew)
      : modulus_(RandomResidues(mpz_class(1) << (bits - 1))() | 1 | mpz_class(1) << (bits - 1)),
        multiplier_(modulus_, method),
        crew_(crew) {
    RandomResidues random(modulus_);
    const mpz_class a = random();
    const mpz_class b = random();
    multiplier_.Encode(a_(0, multiplier_.size()), a);
    multiplier_.Encode(b_(0, multiplier_.size()), b);
    mpz_powm_ui(answer_.get_mpz_t(), b.get_mpz_t(), kLength, modulus_.get_mpz_t());
    answer_ = answer_ * a % modulus_;
  }

  Micros operator()() {
    const size_t n = multiplier_.size();
    x_ = a_;
    const Micros time = crew_.Time([&] {
      for (int i = 0; i < kLength; ++i) multiplier_.Multiply(x_(0, n), x_(0, n), b_(0, n), crew_);
    });
    if (multiplier_.Decode(x_(0, n)) != answer_) {
      throw std::runtime_error("a modular product differs from GMP's");
    }
    return time;
  }

 private:
  mpz_class modulus_, answer_;
  Multiplier multiplier_;
  Crew crew_;
  Buffer a_{}, b_{}, x_{};
};

// Every entry at one size, and last a model of the two-thread bipartite, to judge the model by.
Heat TimeProducts(int bits, Micros round_trip, const Options& options) {
  Heat heat;
  const auto add = [&](const Method& method, const Crew& crew) {
    heat.Add(
        {.library = "study",
         .threads = method.threads,
         .batch = Chain::kLength,
         .modelled = crew.modelled(),
         .call = [chain = std::make_shared<Chain>(bits, method, crew)] { return (*chain)(); }});
  };
  for (const Entry& entry : kEntries) add(entry.method, CrewOf(entry.method.threads, round_trip));
  add(kEntries[kTwoThreadBipartite].method, Crew::Model(2, round_trip));
  heat.Run(options);
  return heat;
}

Row WithSizes(Row labels) {
  for (const int bits : kSizes) labels.push_back(std::to_string(bits));
  return labels;
}

Table TableV(const std::vector<Heat>& heats, const std::vector<Micros>& round_trips) {
  Table table("Table V: us for one product, by its bits. The paper's are on a 3.4 GHz Core i7.", 2,
              WithSizes({"Threads", "Method"}));
  const auto add_paper = [&](const char* name, const std::vector<double>& times) {
    Row& row = table.Add({"", name});
    for (const double time : times) row.push_back(Figure(time));
  };
  for (int i = 0; i < kEntryCount; ++i) {
    Row& row = table.Add({std::to_string(kEntries[i].method.threads), kEntries[i].name});
    for (const Heat& heat : heats) row.push_back(heat.TimeCell(i));
    if (i + 1 == kSequentialEntries) add_paper("paper, best on one", kPaperSequential);
    if (!kEntries[i].paper.empty()) add_paper("paper", kEntries[i].paper);
  }
  Row& model = table.Add({"2", "bipartite, modelled"});
  for (const Heat& heat : heats) model.push_back(heat.TimeCell(kEntryCount));
  Row& empty = table.Add({"2", "round trip alone"});
  for (const Micros time : round_trips) empty.push_back(Figure(time.count()));
  return table;
}

// The size from which every speed-up is above 1, then the speed-ups.
Row PayOffRow(int threads, const char* source, const std::vector<double>& speed_ups,
              bool modelled) {
  size_t first = speed_ups.size();
  while (first > 0 && speed_ups[first - 1] > 1) --first;
  Row row = {std::to_string(threads), source,
             first == speed_ups.size() ? "never" : Figure(kSizes[first], modelled)};
  for (const double speed_up : speed_ups) row.push_back(Ratio(speed_up, modelled));
  return row;
}

Table PayOff(const std::vector<Heat>& heats) {
  Table table("Where threads pay: the best method's speed-up over the best on one thread.", 2,
              WithSizes({"Threads", "Source", "Pays from"}));
  for (int threads = 2; threads <= 4; ++threads) {
    std::vector<double> ours;
    ours.reserve(heats.size());
    for (const Heat& heat : heats) {
      ours.push_back(
          heat.SpeedUp(heat.Fastest(0, kEntryCount, threads), heat.Fastest(0, kEntryCount, 1)));
    }
    std::vector<double> theirs(kPaperSequential.size());
    for (const Entry& entry : kEntries) {
      for (size_t i = 0; entry.method.threads == threads && i < entry.paper.size(); ++i) {
        theirs[i] = std::max(theirs[i], kPaperSequential[i] / entry.paper[i]);
      }
    }
    table.Add(PayOffRow(threads, "here", ours, !Fits(threads)));
    table.Add(PayOffRow(threads, "paper", theirs, false));
  }
  return table;
}

// Every entry, and last the core's own field.
Heat TimeMultiplications(CurveId id, const Options& options) {
  const StudyCurve curve(id);
  const Problem problem = RandomProblems(curve, 1)[0];
  const Coordinates p = curve.group->Export(problem.p);
  const Micros round_trip = MeasureRoundTrip(curve.bits / 8);
  Heat heat;
  for (const Entry& entry : kEntries) {
    const auto crew = std::make_shared<Crew>(CrewOf(entry.method.threads, round_trip));
    const auto threaded = std::make_shared<ThreadedCurve>(id, entry.method, *crew);
    heat.Add([=] { return crew->Time([&] { problem.Check(threaded->Multiply(problem.k, p)); }); },
             crew->modelled());
  }
  heat.Add(bench::Timed([=] { problem.Check(MulByNaf(curve, problem.k, 5, problem.p)); }));
  heat.Run(options);
  return heat;
}

Table WholeMultiplications(const Options& options) {
  Table table("Not in the paper: one scalar multiplication on such a field, by the 5-NAF.", 2,
              {"Threads", "Method", "P-384 us", "Speed-up", "P-521 us", "Speed-up"});
  const std::array heats = {TimeMultiplications(CurveId::kP384, options),
                            TimeMultiplications(CurveId::kP521, options)};
  for (int i = 0; i <= kEntryCount; ++i) {
    Row& row = i == kEntryCount
                   ? table.Add({"1", "the core's field"})
                   : table.Add({std::to_string(kEntries[i].method.threads), kEntries[i].name});
    for (const Heat& heat : heats) {
      row.push_back(heat.TimeCell(i));
      row.push_back(heat.SpeedUpCell(i, heat.Fastest(0, kSequentialEntries)));
    }
  }
  return table;
}

}  // namespace
}  // namespace ecsm::studies::arruda

void ecsm::studies::StudyArruda(const Options& options, std::ostream& out) {
  using namespace arruda;
  std::vector<Heat> heats;
  std::vector<Micros> round_trips;
  for (const int bits : kSizes) {
    round_trips.push_back(MeasureRoundTrip(bits / 8));
    heats.push_back(TimeProducts(bits, round_trips.back(), options));
  }
  out << TableV(heats, round_trips) << PayOff(heats);
  out << WholeMultiplications(options);
}
