// Sorts operations into classes of like cost.
#include "scheduler/cost_class.h"

namespace ecsm::server {
namespace {

Variant VariantOf(const AnyOp& op) {
  if (const auto* verify = std::get_if<VerifyOp>(&op)) {
    return verify->key->table_bytes() > 0 ? Variant::kTabulated : Variant::kPlain;
  }
  const auto* sign = std::get_if<SignOp>(&op);
  return sign != nullptr && sign->deterministic ? Variant::kDeterministic : Variant::kPlain;
}

}  // namespace

CostClass CostClass::Of(Curve curve, const AnyOp& op) {
  return {curve, static_cast<Operation>(op.index()), VariantOf(op)};
}

std::vector<Method> CostClass::Methods(const Engine& engine) const {
  std::vector<Method> methods;
  for (const Method& method : engine.Methods(curve, operation)) {
    // No team outruns one thread that has a table.
    if (variant != Variant::kTabulated || ReadsKeyTables(method.strategy))
      methods.push_back(method);
  }
  return methods;
}

}  // namespace ecsm::server
