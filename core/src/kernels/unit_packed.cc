// The unit of the NIST prime curve ECSM_CURVE for one request across the lanes of a vector, on the
// targets ifma and emulated.
#include ECSM_CURVE_HEADER
#include "kernels/curve_functions.h"
#include "kernels/strategies.h"
#include "mul/packed_x_ladder.h"
#include "mul/spread_base.h"

namespace ecsm::inline ECSM_TARGET {
namespace {

using Group = PackedGroup<ECSM_CURVE>;
constexpr auto kKernels = Strategies<Group>::ByDoubling();

}  // namespace
}  // namespace ecsm::inline ECSM_TARGET

namespace ecsm {
extern constinit const Unit ECSM_UNIT = {ECSM_CURVE::kId, Backend::ECSM_BACKEND, false, kKernels,
                                         &kCurveFunctions<Group>};
}  // namespace ecsm
