#include "ecsm/engine.h"

#include <algorithm>

#include "scheme/context.h"
#include "scheme/key_maker.h"

namespace ecsm {
namespace {

static_assert(Engine::kFullBatch == kMaxProducts);

constexpr ProductKind KindOf(Operation operation) {
  if (operation == Operation::kVerify) return ProductKind::kVerify;
  return operation == Operation::kEcdh ? ProductKind::kPoint : ProductKind::kGenerator;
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
  if (backend > AvailableBackends().back()) {
    return Status::Invalid("backend", "needs instructions that this processor lacks");
  }
  return Engine(backend, std::make_shared<const KernelSet>(UnitsFor(backend)));
}

std::span<const Method> Engine::Methods(Curve curve, Operation operation) const {
  return kernels_->methods(curve, KindOf(operation));
}

Result<PublicKey> Engine::ParsePublicKey(Curve curve, ByteView point) const {
  return ParsePointVartime(Info(curve), kernels_->functions(curve), point);
}

Result<PublicKey> Engine::DerivePublicKey(const PrivateKey& key) const {
  Team alone;
  const Curve curve = key.curve();
  return ecsm::DerivePublicKey(
      {Info(curve), kernels_->functions(curve), *kernels_, Strategy::kSequential, alone}, key);
}

PublicKey Engine::Tabulate(const PublicKey& key) const {
  return KeyMaker::WithTable(key, kernels_->functions(key.curve()));
}

size_t Engine::TableBytes(Curve curve) const { return kernels_->functions(curve).table_bytes; }

template <typename Op>
void Engine::Run(Curve curve, Strategy strategy, Team& team, std::span<Op* const> ops) const {
  if (kernels_->Find(curve, KindOf(Op::kOperation), strategy, team.size()) == nullptr) {
    for (Op* op : ops) {
      op->status = Status::Invalid("strategy", "is not offered for this curve, operation and team");
    }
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
      RunBatch(context, std::span<Op* const>(batch, std::exchange(size, 0)));
    }
  }
}

template void Engine::Run(Curve, Strategy, Team&, std::span<GenerateKeyOp* const>) const;
template void Engine::Run(Curve, Strategy, Team&, std::span<EcdhOp* const>) const;
template void Engine::Run(Curve, Strategy, Team&, std::span<SignOp* const>) const;
template void Engine::Run(Curve, Strategy, Team&, std::span<VerifyOp* const>) const;

}  // namespace ecsm
