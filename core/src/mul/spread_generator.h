// A spread table for the generator of a curve that has no packed form. Its lanes are summed in the
// lanes' own group, Eight, and the result leaves in the group for one request, Lone.
#pragma once

#include <bit>

#include "mul/shares.h"
#include "mul/spread_table.h"

namespace ecsm::inline ECSM_TARGET {

template <typename Eight>
const SpreadTable<Eight>& SpreadTableOfGenerator() {
  static const SpreadTable<Eight> kTable(
      [power = Eight::Lift(Generator<Eight>())](const std::array<int, 8>& widths) mutable {
        typename Eight::Fast powers = power;
        for (uint64_t lane = 0; lane < 8; ++lane) {
          const auto here =
              IfmaLanes::Mask::Equal(Vector512{0, 1, 2, 3, 4, 5, 6, 7}, Vector512{} + lane);
          powers = Select(here, power, powers);
          Eight::Double(power, widths[lane]);
        }
        return Eight::ToAffine(powers, Invert(powers.z));
      });
  return kTable;
}

template <typename Lone, typename Eight>
typename Lone::Complete SumOfSpreadParts(const ScalarIn<Lone>& k) {
  using Complete = typename Eight::Complete;
  using Limbs = std::array<Vector512, sizeof(Complete) / sizeof(Vector512)>;
  Complete sum = SpreadTableOfGenerator<Eight>().Parts(k);
  Unroll<3>([&](auto level) ECSM_INLINE_LAMBDA {
    constexpr int kFar = 1 << level;
    auto partner = std::bit_cast<Limbs>(sum);
    for (Vector512& limb : partner) {
      limb = __builtin_shufflevector(limb, limb, kFar, 1 ^ kFar, 2 ^ kFar, 3 ^ kFar, 4 ^ kFar,
                                     5 ^ kFar, 6 ^ kFar, 7 ^ kFar);
    }
    Eight::Add(sum, std::bit_cast<Complete>(partner));
  });
  const auto lone = [](const auto& coordinate) {
    return InLane<typename Lone::F>(coordinate.ToWords(), 0);
  };
  if constexpr (requires { sum.t; }) {
    return {lone(sum.x), lone(sum.y), lone(sum.z), lone(sum.t)};
  } else {
    return {lone(sum.x), lone(sum.y), lone(sum.z)};
  }
}

// The lanes use more stack than the wipe that follows a product in Lone reaches.
template <typename Lone, typename Eight>
typename Lone::Complete MulSpreadGenerator(const ScalarIn<Lone>& k) {
  typename Lone::Complete product;
  RunAndWipe(16 * sizeof(typename Eight::Complete),
             [&] { product = SumOfSpreadParts<Lone, Eight>(k); });
  return product;
}

}  // namespace ecsm::inline ECSM_TARGET
