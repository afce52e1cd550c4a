// The best kernels for each curve among some units.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "ecsm/operations.h"
#include "kernels/kernel.h"

namespace ecsm {

constexpr ProductKind KindOf(Operation operation) {
  if (operation == Operation::kVerify) return ProductKind::kVerify;
  return operation == Operation::kEcdh ? ProductKind::kPoint : ProductKind::kGenerator;
}

// Those that this processor can run, up to a back end, the better ones later.
std::vector<const Unit*> UnitsFor(Backend backend);

class KernelSet {
 public:
  // Where two units offer the same thing, the later one wins.
  explicit KernelSet(std::span<const Unit* const> units);

  bool Has(Curve curve) const { return Of(curve).functions != nullptr; }
  const CurveFunctions& functions(Curve curve) const { return *Of(curve).functions; }
  const SumFunctions& sums(Curve curve, bool in_lanes) const {
    return *Of(curve).sums[in_lanes ? 1 : 0];
  }
  // Null if the curve's lanes read no tables, or it has no lanes.
  const LaneTables* lane_tables(Curve curve) const { return Of(curve).lane_tables; }
  // Null if its lanes do not hash.
  const HashFunctions* hashes(Curve curve) const { return Of(curve).hashes; }
  // In the order of their strategies' numbers.
  std::span<const Method> methods(Curve curve, ProductKind kind) const {
    return Of(curve).offers[static_cast<size_t>(kind)].methods;
  }
  // Null unless the curve has that strategy for that many threads.
  MultiplyFunction Find(Curve curve, ProductKind kind, Strategy strategy, int threads) const;

 private:
  struct Offers {
    std::vector<Method> methods;
    std::vector<MultiplyFunction> functions;  // One to a method.
  };
  struct CurveKernels {
    const CurveFunctions* functions = nullptr;
    const LaneTables* lane_tables = nullptr;
    const HashFunctions* hashes = nullptr;
    std::array<const SumFunctions*, 2> sums{};  // In one lane, and in several.
    std::array<Offers, 3> offers;               // By ProductKind.
  };

  const CurveKernels& Of(Curve curve) const { return curves_[static_cast<size_t>(curve) - 1]; }

  std::vector<CurveKernels> curves_;
};

}  // namespace ecsm
