#include "partition/execution.h"

#include "common/sequential.h"
#include "ct/mask.h"

namespace ecsm::studies {
namespace {

// The fewest additions: length / (width + 1), and those that fill the table.
int BestWidth(int length) { return length > 120 ? 5 : length > 22 ? 4 : kNaf; }

Point MulAddingAlways(const Group& group, const Digits& bits, const Point& p) {
  Point q = group.Neutral();
  for (auto bit = bits.rbegin(); bit != bits.rend(); ++bit) {
    group.Shift(q, q, 1);
    Point sum = q;
    group.Add(sum, p, false);
    q = Select(Mask::FromLowBit(*bit), sum, q);
  }
  return q;
}

}  // namespace

Execution::Execution(const StudyCurve& curve, const Layout& layout, PartMethod method)
    : curve_(curve),
      plan_(layout, curve.tau ? curve.tau->length() : curve.bits),
      method_(method),
      slots_(plan_.steps.size()),
      problems_(layout.jobs),
      products_(layout.jobs) {}

void Execution::Load(std::span<const Problem> problems, size_t first) {
  for (Problem& problem : problems_) problem = problems[first++ % problems.size()];
  std::ranges::fill(products_, Coordinates{{1}, {}});  // On no curve here.
  ++run_;
}

Point Execution::MulPart(const Problem& problem, int low, int high) const {
  if (method_ == PartMethod::kAddAlways) {
    return MulAddingAlways(*curve_.group, Recode(problem.k, low, high, kBinary), problem.p);
  }
  const int width = method_ == PartMethod::kBinary ? kBinary : BestWidth(high - low);
  if (!curve_.tau) return MulDigits(curve_, Recode(problem.k, low, high, width), width, problem.p);
  // Every rank recodes the whole scalar, so all must use one width.
  const int common_width = BestWidth(curve_.tau->length() / plan_.layout.parts());
  Digits digits = curve_.tau->Recode(problem.k, common_width);
  digits.resize(high);
  return MulDigits(curve_, std::span(digits).subspan(low), common_width, problem.p);
}

void Execution::Compute(int step) {
  const auto& [kind, rank, job, low, high, inputs, reader] = plan_.steps[step];
  const Group& group = *curve_.group;
  const Clock::time_point start = Clock::now();
  switch (kind) {
    case Step::Kind::kPart:
      result(step) = MulPart(problems_[job], low, high);
      break;
    case Step::Kind::kShift:
      group.Shift(result(step), result(inputs[0]), high - low);
      break;
    case Step::Kind::kAdd:
      result(step) = result(inputs[0]);
      group.Add(result(step), result(inputs[1]), false);
      break;
    case Step::Kind::kExport:
      products_[job] = group.Export(result(inputs[0]));
      break;
  }
  slots_[step].time = Clock::now() - start;
}

void Execution::Check() const {
  for (size_t job = 0; job < products_.size(); ++job) problems_[job].Check(products_[job]);
}

Micros Execution::Busy() const {
  Micros busy{};
  for (const Slot& slot : slots_) busy += slot.time;
  return busy;
}

// No deadlock: every rank has a thread, and the earliest step not yet done waits for nothing.
void Execution::RunOn(Crew& crew) {
  crew.Run([&](int rank) {
    for (int step = 0; step < std::ssize(plan_.steps); ++step) {
      if (plan_.steps[step].rank != rank) continue;
      for (const int input : plan_.steps[step].inputs) crew.Await(slots_[input].run, run_);
      Compute(step);
      slots_[step].run.store(run_, std::memory_order_release);
    }
  });
}

Micros Execution::RunModel(Micros latency) {
  const auto message = [&](int from, int to) { return from == to ? Micros() : latency; };
  std::vector<Micros> rank_time(plan_.layout.ranks, latency);
  rank_time[0] = {};
  std::vector<Micros> step_end(plan_.steps.size());
  Micros end{};
  for (int i = 0; i < std::ssize(plan_.steps); ++i) {
    const Step& step = plan_.steps[i];
    Micros& time = rank_time[step.rank];
    for (const int input : step.inputs) {
      time = std::max(time, step_end[input] + message(plan_.steps[input].rank, step.rank));
    }
    Compute(i);
    time += slots_[i].time;
    step_end[i] = time;
    end = std::max(end, time + message(step.rank, 0));
  }
  return end;
}

}  // namespace ecsm::studies
