#include "kernels/kernel_set.h"

#include <algorithm>

namespace ecsm {

KernelSet::KernelSet(std::span<const Unit* const> units) : curves_(AllCurves().size()) {
  for (const Unit* unit : units) {
    CurveKernels& curve = curves_[static_cast<size_t>(unit->curve) - 1];
    if (unit->functions != nullptr) curve.functions = unit->functions;
    if (unit->lane_tables != nullptr) curve.lane_tables = unit->lane_tables;
    if (unit->hashes != nullptr) curve.hashes = unit->hashes;
    if (unit->sums != nullptr) curve.sums[unit->sums->lanes > 1 ? 1 : 0] = unit->sums;
    for (const Kernel& kernel : unit->kernels) {
      auto& [methods, functions] = curve.offers[static_cast<size_t>(kernel.kind)];
      const Strategy strategy = kernel.method.strategy;
      const auto place = std::ranges::lower_bound(methods, strategy, {}, &Method::strategy);
      const auto index = place - methods.begin();
      if (place != methods.end() && place->strategy == strategy) {
        *place = kernel.method;
        functions[index] = kernel.multiply;
      } else {
        methods.insert(place, kernel.method);
        functions.insert(functions.begin() + index, kernel.multiply);
      }
    }
  }
}

MultiplyFunction KernelSet::Find(Curve curve, ProductKind kind, Strategy strategy,
                                 int threads) const {
  const auto& [methods, functions] = Of(curve).offers[static_cast<size_t>(kind)];
  const auto found = std::ranges::find(methods, strategy, &Method::strategy);
  if (found == methods.end() || threads < found->min_threads || threads > found->max_threads) {
    return nullptr;
  }
  return functions[found - methods.begin()];
}

}  // namespace ecsm
