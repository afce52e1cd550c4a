// Carries out a plan's steps: on threads, or one after another to model any number of ranks.
#pragma once

#include <atomic>

#include "common/crew.h"
#include "common/curve.h"
#include "partition/plan.h"

namespace ecsm::studies {

// How a part is multiplied.
enum class PartMethod : uint8_t {
  kBinary,     // Double and add: Wu's Algorithm 1. Not on a Koblitz curve.
  kAddAlways,  // His Algorithm 4, but from O: a part's top bit may be 0. Needs complete formulas.
  kWindowNaf,  // Gunner's, as wide as suits the part. On a Koblitz curve, in the radix s.
};

class Execution {
 public:
  Execution(const StudyCurve& curve, const Layout& layout, PartMethod method);

  const Plan& plan() const { return plan_; }

  // Takes the next problems of the list, one for each job.
  void Load(std::span<const Problem> problems, size_t first);
  std::span<Problem> problems() { return problems_; }
  // In: the step's inputs are in place.
  void Compute(int step);
  Point& result(int step) { return slots_[step].point; }
  Coordinates& product(int job) { return products_[job]; }
  // Throws if a product is wrong.
  void Check() const;
  // The time of the steps that this process computed in the last run.
  Micros Busy() const;

  // In: a crew of real threads, one for each rank.
  void RunOn(Crew& crew);

  // Computes and times every step here, and returns when the last would end if each rank had a core
  // and a message took `latency`. The inputs and the products are messages from and to rank 0.
  Micros RunModel(Micros latency);

 private:
  struct Slot {
    Point point;
    Micros time{};
    alignas(64) std::atomic<int> run = 0;  // The last run that filled it in.
  };

  Point MulPart(const Problem& problem, int low, int high) const;

  const StudyCurve& curve_;
  Plan plan_;
  PartMethod method_;
  std::vector<Slot> slots_;
  std::vector<Problem> problems_;
  std::vector<Coordinates> products_;
  int run_ = 0;
};

}  // namespace ecsm::studies
