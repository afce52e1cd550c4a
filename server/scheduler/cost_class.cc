// Sorts operations into classes of like cost.
#include "scheduler/cost_class.h"

namespace ecsm::server {
namespace {

Variant VariantOf(const AnyOp& op) {
  if (const auto* verify = std::get_if<VerifyOp>(&op)) {
    return verify->key->table_bytes() > 0 ? Variant::kTabulated : Variant::kPlain;
  }
  const auto* sign = std::get_if<SignOp>(&op);
  if (sign == nullptr || !sign->deterministic) return Variant::kPlain;
  if (sign->check_against == nullptr) return Variant::kDeterministic;
  return sign->check_against->table_bytes() > 0 ? Variant::kTabulated : Variant::kChecked;
}

}  // namespace

CostClass CostClass::Of(Curve curve, const AnyOp& op) {
  return {curve, static_cast<Operation>(op.index()), VariantOf(op)};
}

std::vector<Method> CostClass::Methods(const Engine& engine) const {
  std::vector<Method> methods;
  for (const Method& method : engine.Methods(curve, operation)) {
    // Only kSequential reads a table. Wide lanes may outrun it all the same; a team cannot.
    const bool ignores_table = operation == Operation::kVerify && variant == Variant::kTabulated &&
                               method.strategy != Strategy::kSequential;
    if (!ignores_table || method.strategy == Strategy::kLanes) methods.push_back(method);
  }
  return methods;
}

}  // namespace ecsm::server
