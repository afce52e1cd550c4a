#include "constructed_scalars.h"

#include <set>

namespace ecsm::test {

std::vector<Big> ConstructedScalars(const CurveInfo& curve, const Big& order) {
  const int bits = static_cast<int>(curve.order_bits);
  std::set<Big> scalars = {1, 2, 3, 4, order >> 1, Big(1) << 64, Big(1) << (bits - 1)};
  // The last addition of a window of width w doubles when k is twice its lowest digit.
  for (int width = 2; width <= 5; ++width) {
    const Big half_range = Big(1) << width;
    scalars.insert((order + half_range) % (half_range << 1) << 1);
    scalars.insert((half_range - order) % (half_range << 1) << 1);
  }
  // A sum from the lowest digit up, as fixed bases and buckets make, doubles when k is twice its
  // top term.
  for (int width = 3; width <= 7; ++width) {
    const int top = (bits - 1) / width * width;
    scalars.insert((Big(1) << (top + 1)) % order);
    scalars.insert(((Big(1) << (bits + 1)) - (Big(1) << (top + 1))) % order);
  }
  // Those whose two halves are tiny or all ones, where the halves' last additions can meet.
  if (curve.id == Curve::kSecp256k1) {
    const Big lambda = (RootModulo(order - 3, order).value() - 1) * InverseModulo(2, order);
    const Big halves[] = {0, 1, -1, 2, -2, 31, 62, (Big(1) << 127) - 1};
    for (const Big& root : {lambda, lambda * lambda}) {
      for (const Big& low : halves) {
        for (const Big& high : std::span(halves).subspan(1)) {
          scalars.insert((low + high * root) % order);
        }
      }
    }
  }
  std::vector<Big> both_ends(scalars.begin(), scalars.end());
  for (const Big& k : scalars) both_ends.push_back(order - k);
  return both_ends;
}

}  // namespace ecsm::test
