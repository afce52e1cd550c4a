// The unit of the curve ECSM_CURVE for several requests in vector lanes, on the targets avx2, ifma
// and emulated.
#include ECSM_CURVE_HEADER
#include "curve/binary_group.h"
#include "curve/jacobian.h"
#include "field/lane_prime_field.h"
#include "kernels/batch_generator.h"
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
constexpr std::array kKernels = {
    kGeneratorByTree<Group>,
    MakeKernel<Group, ProductKind::kPoint, Strategies<Group>::Point>(Strategy::kLanes),
    MakeKernel<Group, ProductKind::kVerify, Strategies<Group>::VerifyInLanes>(Strategy::kLanes),
};

}  // namespace
}  // namespace ecsm::inline ECSM_TARGET

namespace ecsm {
extern constinit const Unit ECSM_UNIT = {
    ECSM_CURVE::kId, Backend::ECSM_BACKEND, ECSM_CURVE::kFamily != Family::kPrime, kKernels,
    nullptr,         &kSumFunctions<Group>};
}  // namespace ecsm
