// The equal-part partition of Wu (2017) and Gunner (2017), as a list of steps for numbered ranks.
// Threads, MPI processes, the model and the operation counter all run the same list.
#pragma once

#include <cstdint>
#include <vector>

namespace ecsm::studies {

enum class Topology : uint8_t {
  kIndependent,  // No partition: each rank does whole multiplications.
  kHypercube,    // 2^n ranks. In each round, half of those still at work join two results.
  kTree,         // 2^n leaves that multiply, and 2^n - 1 more ranks that only join.
  kChain,        // Each rank joins its own part to the result of all higher parts.
};

struct Layout {
  Topology topology = Topology::kIndependent;
  int ranks = 1;
  // Multiplications in the plan. No rank waits for one to end before it starts on the next.
  int jobs = 1;

  int parts() const;
};

// The join f(high, low) = radix^width high + low is two steps, so that a rank can shift its own
// result while the other is still on its way.
struct Step {
  enum class Kind : uint8_t {
    kPart,    // Digits [low, high) of the scalar, as a number of their own, times the point.
    kShift,   // Input 0 times radix^(high - low).
    kAdd,     // Input 0 plus input 1.
    kExport,  // Input 0 is the product.
  };

  Kind kind;
  int rank;
  int job;
  int low = 0;
  int high = 0;
  std::vector<int> inputs;  // Numbers of earlier steps.
  int reader = 0;  // The rank that takes the result: that of a later step, or 0 for a product.
};

struct Plan {
  // For scalars of `length` digits, which is at least the number of parts.
  Plan(const Layout& layout, int length);

  Layout layout;
  std::vector<Step> steps;  // A rank takes its own in this order.
};

}  // namespace ecsm::studies
