// The unit of the curve ECSM_CURVE for one request at a time, on the targets without lanes.
#include ECSM_CURVE_HEADER
#include "curve/binary_group.h"
#include "curve/jacobian.h"
#include "field/one_lane_field.h"
#include "kernels/curve_functions.h"
#include "kernels/public_sums.h"
#include "kernels/strategies.h"

namespace ecsm::inline ECSM_TARGET {
namespace {

template <typename C>
auto ChooseGroup() {
  if constexpr (C::kFamily == Family::kPrime) {
    return JacobianGroup<C, OneLaneField<typename C::Modulus>>();
  } else {
    return BinaryGroup<C, BinaryField<typename C::Modulus>>();
  }
}

using Group = decltype(ChooseGroup<ECSM_CURVE>());
constexpr auto kKernels = Strategies<Group>::OneRequest();
constexpr bool kNeedsPmull =
    Backend::ECSM_BACKEND == Backend::kArm64 && ECSM_CURVE::kFamily != Family::kPrime;

}  // namespace
}  // namespace ecsm::inline ECSM_TARGET

namespace ecsm {
extern constinit const Unit ECSM_UNIT = {
    ECSM_CURVE::kId, Backend::ECSM_BACKEND,   kNeedsPmull,
    kKernels,        &kCurveFunctions<Group>, &kSumFunctions<Group>};
}  // namespace ecsm
