// The unit of the curve ECSM_CURVE for several requests in vector lanes, on the targets avx2, ifma
// and emulated.
#include ECSM_CURVE_HEADER
#include "curve/binary_group.h"
#include "curve/jacobian.h"
#include "field/lane_prime_field.h"
#include "field/one_lane_field.h"
#include "kernels/batch_generator.h"
#include "kernels/batch_verify.h"
#include "kernels/lane_hashes.h"
#include "kernels/lone_generator.h"
#include "kernels/public_sums.h"
#include "kernels/strategies.h"

#if defined(__AVX2__) && !defined(__AVX512F__)
#include "field/simd_avx2.h"
#define ECSM_PRIME_LANES Avx2Lanes
#else
#include "field/simd_ifma.h"
#define ECSM_PRIME_LANES IfmaLanes
#endif

namespace ecsm::inline ECSM_TARGET {
namespace {

template <typename C>
auto ChooseGroup() {
  if constexpr (C::kFamily == Family::kPrime) {
    return JacobianGroup<C, LanePrimeField<typename C::Modulus, ECSM_PRIME_LANES>>();
  } else {
    return BinaryGroup<C, BinaryField<typename C::Modulus, BlockLanes<ECSM_PRIME_LANES::Word>>>();
  }
}

using Group = decltype(ChooseGroup<ECSM_CURVE>());

// A binary curve's lanes are not laid out as a direct table wants.
template <typename G>
constexpr std::pair<Kernel, const LaneTables*> ChooseVerifier() {
  if constexpr (G::Constants::kFamily == Family::kPrime) {
    return {kVerifyByTables<G, Strategies<G>::VerifyInLanes>, &TabulatedKeys<G>::kFunctions};
  } else {
    return {MakeKernel<G, ProductKind::kVerify, Strategies<G>::VerifyInLanes>(Strategy::kLanes),
            nullptr};
  }
}

constexpr auto kVerifier = ChooseVerifier<Group>();

// With IFMA's eight lanes, a prime curve's lone requests go to its packed unit.
template <typename G>
constexpr auto ChooseKernels() {
  using C = typename G::Constants;
  constexpr std::array kInLanes = {
      kGeneratorByTree<G>,
      MakeKernel<G, ProductKind::kPoint, Strategies<G>::Point>(Strategy::kLanes),
      kVerifier.first,
  };
  if constexpr (C::kFamily == Family::kPrime && G::F::Lanes::kCount == 4) {
    return Extend(kInLanes, kLoneGenerator<JacobianGroup<C, OneLaneField<typename C::Modulus>>, G>);
  } else {
    return kInLanes;
  }
}

constexpr auto kKernels = ChooseKernels<Group>();

}  // namespace
}  // namespace ecsm::inline ECSM_TARGET

namespace ecsm {
extern constinit const Unit ECSM_UNIT = {ECSM_CURVE::kId,
                                         Backend::ECSM_BACKEND,
                                         ECSM_CURVE::kFamily != Family::kPrime,
                                         kKernels,
                                         nullptr,
                                         &kSumFunctions<Group>,
                                         kVerifier.second,
                                         kHashes};
}  // namespace ecsm
