// The unit of X25519, for one request or in lanes.
#include "curve/edwards.h"
#include "curve/montgomery.h"
#include "kernels/folded_unit.h"
#include "mul/montgomery_ladder.h"
#include "parameters/x25519.h"

#if !ECSM_IN_LANES
#include "kernels/curve_functions.h"
#elif defined(ECSM_IFMA_LANES)
#include "mul/packed_ladder.h"
#endif

namespace ecsm::inline ECSM_TARGET {
namespace {

using F = FieldOf<X25519>;
using G = MontgomeryLine<X25519, F>;
using Edwards = EdwardsGroup<Ed25519, F>;
using In = const Inputs<G>&;

// Public keys come from Ed25519's tables. A point that is off that curve is turned into one that
// Export refuses.
template <typename Line, typename Group>
typename Line::Complete FromEdwards(const typename Group::Complete& p) {
  using Field = typename Line::F;
  return {p.z + p.y, Select(Group::IsOnCurve(p), Field(p.z - p.y), Field::Zero())};
}

G::Complete Generator(In in, Team& /*team*/) {
  return FromEdwards<G, Edwards>(
      TableOfGenerator<Edwards>().Mul(ScalarIn<Edwards>(in.Each(&Product::k))));
}

G::Complete Point(In in, Team& /*team*/) {
  return MulMontgomeryLadder<G>(in.Gather(&Product::k), in.x());
}

#if defined(ECSM_IFMA_LANES)
Lone<G>::Complete LoneGenerator(const Inputs<Lone<G>>& in, Team& /*team*/) {
  const ScalarIn<Lone<Edwards>> k(in.Each(&Product::k));
  return FromEdwards<Lone<G>, Lone<Edwards>>(MulSpreadGenerator<Lone<Edwards>, Edwards>(k));
}

Lone<G>::Complete LonePoint(const Inputs<Lone<G>>& in, Team& /*team*/) {
  return MulPackedLadder<Lone<G>>(in.Gather(&Product::k), in.x());
}
#endif

constexpr std::array kKernels = {
    MakeKernel<G, ProductKind::kGenerator, Generator>(kOneThread),
    MakeKernel<G, ProductKind::kPoint, Point>(kOneThread),
#if defined(ECSM_IFMA_LANES)
    MakeKernel<Lone<G>, ProductKind::kGenerator, LoneGenerator>(Strategy::kSequential),
    MakeKernel<Lone<G>, ProductKind::kPoint, LonePoint>(Strategy::kSequential),
#endif
};

#if ECSM_IN_LANES

constexpr const CurveFunctions* kFunctions = nullptr;

#else

// The cofactors of the curve and its twist are 8 and 4, and a clamped scalar is a multiple of
// neither large order. So the secret is zero exactly when 8 times the point is neutral.
std::string_view ValidateVartime(const Words& u, const Words& /*y*/) {
  G::Complete p = {F::FromWords(X25519::Int::From(u).words), F::One()};
  G::Double(p, X25519::kCofactorBits);
  return IsSetVartime(IsZero(p.z)) ? "has small order, so the shared secret would be zero" : "";
}

constexpr CurveFunctions kOwnFunctions = {
    .order = Widen(X25519::kOrder.words),
    .validate = ValidateVartime,
    .decompress = nullptr,
    .invert_all = nullptr,
    .mul_add = OrderArithmetic<Ed25519>::MulAdd,
};
constexpr const CurveFunctions* kFunctions = &kOwnFunctions;

#endif

}  // namespace
}  // namespace ecsm::inline ECSM_TARGET

namespace ecsm {
extern constinit const Unit ECSM_UNIT = {X25519::kId, Backend::ECSM_BACKEND, false, kKernels,
                                         kFunctions};
}  // namespace ecsm
