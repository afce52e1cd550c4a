#include "ecsm/engine.h"

#include <algorithm>

#include "scheme/context.h"
#include "scheme/curve25519.h"
#include "scheme/key_maker.h"

namespace ecsm {
namespace {

static_assert(Engine::kFullBatch == kMaxProducts);

bool Is25519(Curve curve) { return Info(curve).form != CurveForm::kWeierstrass; }

// A build for verification may leave curves out.
Status CheckBuilt(const KernelSet& kernels, Curve curve) {
  return kernels.Has(curve) ? Status() : Status::Invalid("curve", "is not in this build");
}

bool KeysAreOn(Curve /*curve*/, const GenerateKeyOp& /*op*/) { return true; }
bool KeysAreOn(Curve curve, const EcdhOp& op) {
  return op.key->curve() == curve && op.peer->curve() == curve;
}
bool KeysAreOn(Curve curve, const SignOp& op) {
  return op.key->curve() == curve &&
         (op.check_against == nullptr || op.check_against->curve() == curve);
}
bool KeysAreOn(Curve curve, const VerifyOp& op) { return op.key->curve() == curve; }

}  // namespace

Engine::Engine() : Engine(*Create(AvailableBackends().back())) {}

Engine::Engine(Backend backend, std::shared_ptr<const KernelSet> kernels)
    : backend_(backend), kernels_(std::move(kernels)) {}

Result<Engine> Engine::Create(Backend backend) {
  if (std::ranges::count(AvailableBackends(), backend) == 0) {
    return Status::Invalid("backend", "needs instructions that this processor lacks");
  }
  return Engine(backend, std::make_shared<const KernelSet>(UnitsFor(backend)));
}

std::span<const Method> Engine::Methods(Curve curve, Operation operation) const {
  if (!CheckOffered(curve, operation).ok()) return {};
  return kernels_->methods(curve, KindOf(operation));
}

Result<PublicKey> Engine::ParsePublicKey(Curve curve, ByteView point) const {
  if (const Status built = CheckBuilt(*kernels_, curve); !built.ok()) return built;
  const auto parse = Is25519(curve) ? curve25519::ParsePointVartime : ParsePointVartime;
  return parse(Info(curve), kernels_->functions(curve), point);
}

Result<PublicKey> Engine::DerivePublicKey(const PrivateKey& key) const {
  Team alone;
  const Curve curve = key.curve();
  if (const Status built = CheckBuilt(*kernels_, curve); !built.ok()) return built;
  const auto derive = Is25519(curve) ? curve25519::DerivePublicKey : ecsm::DerivePublicKey;
  return derive({Info(curve), kernels_->functions(curve), *kernels_, Strategy::kSequential, alone},
                key);
}

PublicKey Engine::Tabulate(const PublicKey& key) const {
  if (TableBytes(key.curve()) == 0) return key;
  return KeyMaker::WithTable(key, *kernels_);
}

size_t Engine::TableBytes(Curve curve) const {
  if (!kernels_->Has(curve)) return 0;
  const LaneTables* const in_lanes = kernels_->lane_tables(curve);
  return kernels_->functions(curve).table_bytes + (in_lanes != nullptr ? in_lanes->table_bytes : 0);
}

template <typename Op>
void Engine::Run(Curve curve, Strategy strategy, Team& team, std::span<Op* const> ops) const {
  Status refusal = CheckOffered(curve, Op::kOperation);
  if (refusal.ok()) refusal = CheckBuilt(*kernels_, curve);
  if (refusal.ok() &&
      kernels_->Find(curve, KindOf(Op::kOperation), strategy, team.size()) == nullptr) {
    refusal = Status::Invalid("strategy", "is not offered for this curve, operation and team");
  }
  if (!refusal.ok()) {
    for (Op* op : ops) op->status = refusal;
    return;
  }
  const Context context = {Info(curve), kernels_->functions(curve), *kernels_, strategy, team};
  Op* batch[kMaxProducts];
  size_t size = 0;
  for (size_t i = 0; i < ops.size(); ++i) {
    if (KeysAreOn(curve, *ops[i])) {
      batch[size++] = ops[i];
    } else {
      ops[i]->status = Status::Invalid("curve", "is not the curve of the keys");
    }
    if (size == kMaxProducts || (size > 0 && i + 1 == ops.size())) {
      const std::span<Op* const> gathered(batch, std::exchange(size, 0));
      Is25519(curve) ? curve25519::RunBatch(context, gathered) : RunBatch(context, gathered);
    }
  }
}

template void Engine::Run(Curve, Strategy, Team&, std::span<GenerateKeyOp* const>) const;
template void Engine::Run(Curve, Strategy, Team&, std::span<EcdhOp* const>) const;
template void Engine::Run(Curve, Strategy, Team&, std::span<SignOp* const>) const;
template void Engine::Run(Curve, Strategy, Team&, std::span<VerifyOp* const>) const;

}  // namespace ecsm
