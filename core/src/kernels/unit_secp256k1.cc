// The unit of secp256k1, for one request or in lanes.
#include "curve/jacobian.h"
#include "kernels/batch_generator.h"
#include "kernels/folded_unit.h"
#include "kernels/lane_hashes.h"
#include "kernels/public_sums.h"
#include "mul/endomorphism.h"
#include "parameters/secp256k1.h"

#if ECSM_IN_LANES
#include "kernels/batch_verify.h"
#else
#include "kernels/curve_functions.h"
#include "mul/partition.h"
#endif

namespace ecsm::inline ECSM_TARGET {
namespace {

using G = JacobianGroup<Secp256k1, FieldOf<Secp256k1>>;
using In = const Inputs<G>&;
using enum ProductKind;

G::Complete Point(In in, Team& /*team*/) {
  return MulEndomorphism<G>(in.Each(&Product::k), in.Point(), {});
}

#if ECSM_IN_LANES

G::Complete VerifyInLanes(In in, Team& team) { return PlusGeneratorVartime(in, Point(in, team)); }

constexpr std::array kKernels = {
    kGeneratorByTree<G>,
    MakeKernel<G, kPoint, Point>(Strategy::kLanes),
    kVerifyByTables<G, VerifyInLanes>,
#if defined(ECSM_IFMA_LANES)
    kLoneGenerator<Lone<G>, G>,
#endif
};
constexpr const CurveFunctions* kFunctions = nullptr;
constexpr const LaneTables* kLaneTables = &TabulatedKeys<G>::kFunctions;

#else

G::Complete VerifyHalvesVartime(In in, Halves halves) {
  return MulAddEndomorphismVartime<G>(in.Plain(&Product::u), in.Plain(&Product::k), in.Point(),
                                      halves);
}

G::Complete Verify(In in, Team& /*team*/) {
  const auto* table = static_cast<const GeneratorTable<G>*>(in[0].table);
  if (table == nullptr) return VerifyHalvesVartime(in, {});
  return PlusGeneratorVartime(in, table->MulVartime(in.Recoded(&Product::k)));
}

G::Complete GeneratorPartition(In in, Team& team) {
  return MulGeneratorPartition<G>(in.Recoded(&Product::k), team);
}

G::Complete PointPartition(In in, Team& team) {
  return SumShares<G>(team, kEveryShare, [&](int i, G::Complete& part) {
    part = MulEndomorphism<G>(in.Each(&Product::k), in.Point(), {i, i + 1});
  });
}

G::Complete VerifyPartition(In in, Team& team) {
  return SumShares<G>(team, kEveryShare, [&](int i, G::Complete& part) {
    part = VerifyHalvesVartime(in, {i, i + 1});
  });
}

constexpr std::array kKernels = {
    MakeKernel<G, kGenerator, MulGenerator<G>>(Strategy::kSequential),
    MakeKernel<G, kPoint, Point>(Strategy::kSequential),
    MakeKernel<G, kVerify, Verify>(Strategy::kSequential),
    MakeKernel<G, kGenerator, GeneratorPartition>(Strategy::kPartition, 2),
    MakeKernel<G, kPoint, PointPartition>(Strategy::kPartition, 2),
    MakeKernel<G, kVerify, VerifyPartition>(Strategy::kPartition, 2),
};
constexpr const CurveFunctions* kFunctions = &kCurveFunctions<G>;
constexpr const LaneTables* kLaneTables = nullptr;

#endif

}  // namespace
}  // namespace ecsm::inline ECSM_TARGET

namespace ecsm {
extern constinit const Unit ECSM_UNIT = {
    Secp256k1::kId, Backend::ECSM_BACKEND, false,       kKernels,
    kFunctions,     &kSumFunctions<G>,     kLaneTables, kHashes};
}  // namespace ecsm
