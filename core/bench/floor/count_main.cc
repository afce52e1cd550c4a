// ecsm-count-BACKEND: runs each lanes kernel of one back end, as built with count_instructions.h,
// and prints its vector multiplications per operation as JSON, for `ecsm-bench --counts`.
#include <iostream>
#include <nlohmann/json.hpp>

#include "floor/floor.h"
#include "ours.h"

extern "C" {
uint64_t ecsm_saved_rax;
std::array<uint64_t, ecsm::bench::kMultipliers.size()> ecsm_instruction_counts;
}

namespace ecsm::bench {
namespace {

nlohmann::json CountsOf(const Contender& lanes) {
  lanes.call();  // Builds the tables.
  ecsm_instruction_counts = {};
  lanes.call();
  nlohmann::json counts;
  for (size_t i = 0; i < kMultipliers.size(); ++i) {
    if (ecsm_instruction_counts[i] == 0) continue;
    counts[kMultipliers[i]] = static_cast<double>(ecsm_instruction_counts[i]) / lanes.batch;
  }
  return counts;
}

nlohmann::json CountAll(const Engine& engine) {
  nlohmann::json all;
  for (const CurveInfo& curve : AllCurves()) {
    const auto material = std::make_shared<const Material>(engine, curve.id);
    for (const Operation operation : kAllOperations) {
      for (const Contender& contender : OurContenders(engine, operation, material, 1)) {
        if (contender.strategy != Name(Strategy::kLanes)) continue;
        all[contender.backend][curve.name][Name(operation)] = CountsOf(contender);
      }
    }
  }
  return all;
}

}  // namespace
}  // namespace ecsm::bench

int main() try {
  const auto engine = ecsm::Engine::Create(ecsm::Backend::ECSM_COUNTED_BACKEND);
  if (!engine) throw std::runtime_error("this processor lacks the back end");
  std::cout << ecsm::bench::CountAll(*engine).dump(1) << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << "ecsm-count: " << error.what() << '\n';
  return 2;
}
