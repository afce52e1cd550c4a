// The methods of Robert (2014), on one, two and four threads.
//
// With k' = 2^l k modulo the order, digit i of k' goes with 2^(i - l) P (his equation 5). The
// digits from l up are the doubling side and the others the halving side. A side is one thread's
// work or, pipelined, that of a producer of points and an addition thread.
#pragma once

#include "common/sequential.h"
#include "robert/channel.h"
#include "robert/timeline.h"

namespace ecsm::studies::robert {

enum class Sides : uint8_t { kDoubling, kHalving, kBoth };  // Only the B curves can halve.

struct Method {
  Sides sides = Sides::kDoubling;
  bool pipelined = false;
  int width = kNaf;
  Handover handover = Handover::kBusyWait;
  double head_start = 0;      // For kHeadStart, as a share of a side's points.
  double halved_share = 0.5;  // For kBoth: l over the scalar's length.

  int side_count() const { return sides == Sides::kBoth ? 2 : 1; }
  int threads() const { return side_count() * (pipelined ? 2 : 1); }
};

// Holds the buffers, so that they are not allocated for each multiplication.
class Multiplier {
 public:
  Multiplier(const StudyCurve& curve, const Method& method);

  // In: an affine p, and a crew of method.threads(). The producers come first, doubling before
  // halving. A crew of two may stand in for four: it then takes the sides in turn, as a model.
  Coordinates Multiply(const Number& k, const Point& p, Crew& crew, Timeline* timeline = nullptr);

  // Whether the last multiplication ran out of its head start and was done again.
  bool rescued() const { return sides_[0].rescued || sides_[1].rescued; }

 private:
  struct Side {
    bool halving = false;
    std::vector<Point> points;  // Entry j is 2^j P, or P / 2^j.
    Channel channel;
    Point sum;
    bool rescued = false;
  };
  class Worker;

  const StudyCurve& curve_;
  Method method_;
  int halved_;  // l.
  std::array<Side, 2> sides_;
};

}  // namespace ecsm::studies::robert
