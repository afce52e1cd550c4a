// The unit for P-384 with two field products at a time in AVX2.
#include "curve/two_way.h"
#include "field/two_way_p384.h"
#include "kernels/strategies.h"
#include "parameters/p384.h"

namespace ecsm {
namespace {
constexpr auto kKernels =
    Strategies<TwoWayGroup<P384, TwoWayP384Field>>::Uniform(Strategy::kTwoWay);
}  // namespace

extern constinit const Unit ECSM_UNIT = {Curve::kP384, Backend::kAvx2, false, kKernels, nullptr};

}  // namespace ecsm
