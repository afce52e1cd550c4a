// The unit of Ed25519, for one request or in lanes.
//
// A public key may have a part of small order, on which k and k - order differ. So each way to
// verify takes k modulo the order of the whole curve, and they all reach the same verdict.
#include "curve/edwards.h"
#include "kernels/folded_unit.h"
#include "kernels/lane_hashes.h"
#include "kernels/public_sums.h"
#include "parameters/ed25519.h"

#if ECSM_IN_LANES
#include "kernels/batch_verify.h"
#else
#include "curve/edwards_decoding.h"
#include "kernels/curve_functions.h"
#include "mul/half_length.h"
#include "mul/naf.h"
#include "mul/partition.h"
#endif

namespace ecsm::inline ECSM_TARGET {
namespace {

using G = EdwardsGroup<Ed25519, FieldOf<Ed25519>>;
using Int = Ed25519::Int;
using In = const Inputs<G>&;

// u G + k p, given times_p. OddScalar is exact only for odd scalars, so an even k is (k + 1) - 1.
G::Complete MulAddExactly(In in, const auto& times_p) {
  const G::Complete product = times_p(ScalarIn<G>([&](int lane) {
    Int odd = Int::From(in[lane].k);
    odd[0] |= 1;
    return odd;
  }));
  const G::Mask even = G::Mask::FromLowBit(~in.Gather(&Product::k)[0]);
  G::Affine minus_p = in.Point();
  G::NegateIf(even, minus_p);
  G::Complete less = product;
  G::Add(less, minus_p);
  return PlusGeneratorVartime(in, Select(even, less, product));
}

// Compares r with the encoding of -(u G + k p), so any other spelling of that point is refused.
template <MulFunction<G> kMul>
void CompareEncodingsVartime(std::span<Product> products, Team& team) {
  MultiplySecrets<G>(kMul, products, team);
  for (Product& product : products) {
    const bool odd_x = product.y_bit == 0 && product.x != Words{};
    product.y[3] |= uint64_t{odd_x} << 63;
    product.ok = product.ok && product.y == product.r;
  }
}

template <MulFunction<G> kMul>
constexpr Kernel VerifyKernel(Strategy strategy, int threads = 1) {
  return {ProductKind::kVerify,
          {strategy, threads, threads, G::F::Lanes::kCount},
          CompareEncodingsVartime<kMul>};
}

#if ECSM_IN_LANES

G::Complete VerifyInLanes(In in, Team& /*team*/) {
  if (AllHaveTables({&in[0], static_cast<size_t>(in.count())})) {
    return TabulatedKeys<G>::MulAddVartime(in);
  }
  return MulAddExactly(in, [&](const ScalarIn<G>& k) { return MulWindow<G>(k, in.Point()); });
}

constexpr std::array kKernels = {
    MakeKernel<G, ProductKind::kGenerator, MulGenerator<G>>(Strategy::kLanes),
    VerifyKernel<VerifyInLanes>(Strategy::kLanes),
#if defined(ECSM_IFMA_LANES)
    kLoneGenerator<Lone<G>, G>,
#endif
};
constexpr const CurveFunctions* kFunctions = nullptr;
constexpr const LaneTables* kLaneTables = &TabulatedKeys<G>::kFunctions;

#else

G::Complete VerifyByTable(In in, Team& /*team*/) {
  const auto* table = static_cast<const GeneratorTable<G>*>(in[0].table);
  return MulAddExactly(in, [&](const ScalarIn<G>& k) { return table->MulVartime(k); });
}

// Without a table, r is decoded, which refuses the same spellings.
void VerifyVartime(std::span<Product> products, Team& team) {
  if (std::ranges::all_of(products, &Product::table)) {
    return CompareEncodingsVartime<VerifyByTable>(products, team);
  }
  for (Product& product : products) {
    const Inputs<G> in({&product, 1}, 0);
    if (product.table != nullptr) {
      CompareEncodingsVartime<VerifyByTable>({&product, 1}, team);
    } else {
      const auto r = EdwardsDecoding<G>::DecodeVartime(in.Plain(&Product::r));
      product.ok = r && SumIsNeutralVartime<G>(in.Plain(&Product::u), in.Plain(&Product::k),
                                               G::Lift(in.Point()), *r);
    }
  }
}

G::Complete VerifyPipeline(In in, Team& team) {
  return MulAddPipelineVartime<G>(in.Plain(&Product::u), in.Plain(&Product::k), in.Point(), team);
}

G::Complete GeneratorPartition(In in, Team& team) {
  return MulGeneratorPartition<G>(in.Recoded(&Product::k), team);
}

constexpr std::array kKernels = {
    MakeKernel<G, ProductKind::kGenerator, MulGenerator<G>>(Strategy::kSequential),
    MakeKernel<G, ProductKind::kGenerator, GeneratorPartition>(Strategy::kPartition, 2),
    Kernel{ProductKind::kVerify, {Strategy::kSequential}, VerifyVartime},
    VerifyKernel<VerifyPipeline>(Strategy::kProducerAddition, 2),
};

std::string_view DecompressVartime(const Words& y_words, bool odd_x, Words& x_words) {
  const Int y_value = Int::From(y_words);
  if (!IsSetVartime(y_value.IsBelow(kFieldSize<Ed25519>))) {
    return "has a coordinate outside the field";
  }
  const G::F y = G::F::FromWords(y_value.words);
  const std::optional<G::F> x = EdwardsDecoding<G>::RecoverXVartime(y);
  if (!x) return "is not on the curve";
  // These include both points with x = 0, which alone have a second spelling.
  if (EdwardsDecoding<G>::HasSmallOrderVartime(*x, y)) return "has small order";
  x_words = Widen(((x->ToWords()[0] % 2 == 1) == odd_x ? *x : -*x).ToWords());
  return "";
}

constexpr CurveFunctions kOwnFunctions = {
    .order = Widen(Ed25519::kOrder.words),
    .validate = nullptr,
    .decompress = DecompressVartime,
    .invert_all = nullptr,
    .mul_add = OrderArithmetic<Ed25519>::MulAdd,
    .tabulate = TabulateKey<G>,
    .table_bytes = sizeof(GeneratorTable<G>),
};
constexpr const CurveFunctions* kFunctions = &kOwnFunctions;
constexpr const LaneTables* kLaneTables = nullptr;

#endif

}  // namespace
}  // namespace ecsm::inline ECSM_TARGET

namespace ecsm {
extern constinit const Unit ECSM_UNIT = {Ed25519::kId, Backend::ECSM_BACKEND, false,       kKernels,
                                         kFunctions,   &kSumFunctions<G>,     kLaneTables, kHashes};
}  // namespace ecsm
