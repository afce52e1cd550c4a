// Not inline: the linker could then keep the copy that was compiled for AVX2.
#include "common/group.h"

#include <stdexcept>

namespace ecsm::studies {

Point Group::Neutral() const { return {}; }

void Group::Normalize(std::span<Point> /*points*/) const {}

void Group::Halve(Point& /*out*/, const Point& /*p*/) const {
  throw std::logic_error("only the B curves can halve a point");
}

}  // namespace ecsm::studies
