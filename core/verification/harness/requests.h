// Shorthand for making operations and running them by a subject's method.
#pragma once

#include <random>
#include <vector>

#include "harness/workload.h"

namespace ecsm::test {

// Runs the operations with helpers that never come.
template <typename Op>
void RunOn(const Subject& subject, std::vector<Op>& ops) {
  std::vector<Op*> pointers;
  pointers.reserve(ops.size());
  for (Op& op : ops) pointers.push_back(&op);
  Team team(AbsentHelpers(subject.threads - 1), {});
  subject.engine.Run<Op>(subject.curve.id, subject.method.strategy, team, pointers);
}

inline PrivateKey KeyFromSeed(const CurveInfo& curve, uint64_t seed) {
  std::mt19937_64 random(seed);
  return *PrivateKey::Parse(curve.id, RandomScalar(curve, random));
}

// In a form that every curve takes.
inline SignOp SignRequest(const PrivateKey& key, std::string_view message, bool deterministic) {
  SignOp op;
  op.key = &key;
  op.data = {AsBytes(message), false, Info(key.curve()).default_hash};
  op.format = SignatureFormat::kRaw;
  op.deterministic = deterministic;
  return op;
}

}  // namespace ecsm::test
