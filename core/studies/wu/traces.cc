#include "wu/traces.h"

namespace ecsm::studies::wu {
namespace {

// Passes everything on to another group, and writes down what it was asked for.
class RecordingGroup final : public Group {
 public:
  explicit RecordingGroup(const Group& group) : group_(group) {}

  void RecordInto(std::string& trace) { trace_ = &trace; }

  Point Import(const Coordinates& p) const override { return group_.Import(p); }
  Coordinates Export(const Point& p) const override { return group_.Export(p); }
  Point Neutral() const override { return group_.Neutral(); }
  void Shift(Point& out, const Point& p, int count) const override {
    trace_->append(count, 'D');
    group_.Shift(out, p, count);
  }
  void Add(Point& q, const Point& p, bool subtract) const override {
    trace_->push_back('A');
    group_.Add(q, p, subtract);
  }

 private:
  const Group& group_;
  std::string* trace_ = nullptr;
};

}  // namespace

Traces Trace(const StudyCurve& curve, const Problem& problem, int n, PartMethod method) {
  RecordingGroup recorder(*curve.group);
  StudyCurve recorded = curve;
  recorded.group = &recorder;
  Execution execution(recorded, {Topology::kHypercube, 1 << n}, method);
  execution.Load({&problem, 1}, 0);
  Traces traces(size_t{1} << n);
  const std::vector<Step>& steps = execution.plan().steps;
  for (int i = 0; i < std::ssize(steps); ++i) {
    recorder.RecordInto(traces[steps[i].rank]);
    execution.Compute(i);
  }
  execution.Check();
  return traces;
}

mpz_class ReadScalar(const Traces& traces, int bits) {
  mpz_class k;
  for (const std::string& trace : traces) {
    size_t next = 0;
    for (size_t bit = 0; bit < bits / traces.size(); ++bit) {
      const int value = trace[next + 1] == 'A' ? 1 : 0;
      k = 2 * k + value;
      next += 1 + value;
    }
  }
  return k;
}

double PredictedAdditions(int bits, int n, PartMethod method) {
  const double part = static_cast<double>(bits) / (1 << n);
  return (method == PartMethod::kAddAlways ? part : part / 2) + n;
}

}  // namespace ecsm::studies::wu
