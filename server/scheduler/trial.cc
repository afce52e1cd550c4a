// Builds the inputs of a trial and times it.
#include "scheduler/trial.h"

#include <algorithm>
#include <functional>
#include <vector>

namespace ecsm::server {
namespace {

template <typename Op>
std::optional<TrialTimes> Time(const Engine& engine, Curve curve, const Way& way, Team& team,
                               const std::function<void(Op&)>& fill) {
  bool ok = true;
  const auto run = [&](int vectors) -> Nanos {
    std::vector<Op> ops(static_cast<size_t>(vectors * way.lanes));
    std::vector<Op*> pointers;
    for (Op& op : ops) {
      fill(op);
      pointers.push_back(&op);
    }
    const Clock::time_point start = Clock::now();
    engine.Run<Op>(curve, way.strategy, team, pointers);
    const Nanos time = Clock::now() - start;
    ok = ok && std::ranges::all_of(ops, [](const Op& op) { return op.status.ok(); });
    return time;
  };

  // The first run builds tables, fills caches and wakes helpers.
  TrialTimes times{.one = std::min(run(1), run(1))};
  if (way.threads == 1) {
    times.several = run(TrialTimes::kSeveral);
  } else {
    times.one = std::min(times.one, run(1));
  }
  return ok ? std::optional(times) : std::nullopt;
}

}  // namespace

std::optional<TrialTimes> TimeTrial(const Engine& engine, CostClass cost_class, const Way& way,
                                    Team& team) {
  const auto [curve, operation, variant] = cost_class;
  if (operation == Operation::kGenerateKey) {
    return Time<GenerateKeyOp>(engine, curve, way, team, [](GenerateKeyOp&) {});
  }
  GenerateKeyOp pair;
  engine.Run(curve, pair);
  if (!pair.private_key || !pair.public_key) return std::nullopt;
  if (variant == Variant::kTabulated) pair.public_key = engine.Tabulate(*pair.public_key);
  const PrivateKey* private_key = &*pair.private_key;
  const PublicKey* public_key = &*pair.public_key;
  if (operation == Operation::kEcdh) {
    return Time<EcdhOp>(engine, curve, way, team, [&](EcdhOp& op) {
      op.key = private_key;
      op.peer = public_key;
    });
  }

  const auto fill_signing = [&](SignOp& op) {
    op.key = private_key;
    op.data = {.bytes = AsBytes("trial"), .hash = Info(cost_class.curve).default_hash};
    op.format = SignatureFormat::kRaw;
    op.deterministic = cost_class.variant == Variant::kDeterministic;
    op.check_against = public_key;
  };
  if (operation == Operation::kSign) return Time<SignOp>(engine, curve, way, team, fill_signing);
  SignOp signing;
  fill_signing(signing);
  engine.Run(curve, signing);
  return Time<VerifyOp>(engine, curve, way, team, [&](VerifyOp& op) {
    op.key = public_key;
    op.data = signing.data;
    op.format = signing.format;
    op.signature = signing.signature.view();
  });
}

}  // namespace ecsm::server
