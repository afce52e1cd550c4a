// Runs many operations in one thread's lanes, and then one operation on two threads.
#include <ecsm/engine.h>
#include <ecsm/helper_pool.h>

#include <algorithm>
#include <iostream>
#include <vector>

namespace {

constexpr ecsm::Curve kCurve = ecsm::Curve::kP521;

// Each operation has a status of its own, whatever became of the others.
std::vector<ecsm::GenerateKeyOp> GenerateTogether(const ecsm::Engine& engine, size_t count) {
  const auto methods = engine.Methods(kCurve, ecsm::Operation::kGenerateKey);
  const ecsm::Method& widest = *std::ranges::max_element(methods, {}, &ecsm::Method::lanes);

  std::vector<ecsm::GenerateKeyOp> pairs(count);
  std::vector<ecsm::GenerateKeyOp*> pointers(count);
  std::ranges::transform(pairs, pointers.begin(), [](auto& pair) { return &pair; });
  ecsm::Team alone;
  engine.Run<ecsm::GenerateKeyOp>(kCurve, widest.strategy, alone, pointers);
  return pairs;
}

}  // namespace

int main() {
  const ecsm::Engine engine;
  const std::vector<ecsm::GenerateKeyOp> pairs = GenerateTogether(engine, 64);
  if (!std::ranges::all_of(pairs, [](const auto& pair) { return pair.status.ok(); })) return 1;

  const ecsm::HelperPool pool(/*threads=*/1, /*spin=*/std::chrono::microseconds(200));
  ecsm::Team team(pool.helpers(), {});
  ecsm::EcdhOp ours;
  ours.key = &*pairs.front().private_key;
  ours.peer = &*pairs.back().public_key;
  ecsm::EcdhOp* const just_ours[] = {&ours};
  engine.Run<ecsm::EcdhOp>(kCurve, ecsm::Strategy::kPartition, team, just_ours);

  ecsm::EcdhOp theirs;
  theirs.key = &*pairs.back().private_key;
  theirs.peer = &*pairs.front().public_key;
  engine.Run(kCurve, theirs);
  if (!ours.status.ok() || !theirs.status.ok()) return 1;
  const bool agree = std::ranges::equal(ours.shared_secret.Reveal(), theirs.shared_secret.Reveal());
  std::cout << (agree ? "both sides agree" : "the sides differ") << '\n';
}
