// The ladder of montgomery_ladder.h for one request, with a step's products across IFMA lanes.
//
// The sum is kept twice, as it is and times u. That brings a step down to two rounds of products.
#pragma once

#include "field/folded_ifma.h"
#include "field/lane_mix.h"
#include "mul/montgomery_ladder.h"

namespace ecsm::inline ECSM_TARGET {
namespace packed_ladder {

// clang-format off
// The last pair of lanes is the point to double.
ECSM_RECIPE(kKeep, 6, (x2, z2, x3, z3, ux3, uz3),     x2, z2, x3, z3, ux3, uz3, x2, z2);
ECSM_RECIPE(kChange, 6, (x2, z2, x3, z3, ux3, uz3),   x2, z2, x3, z3, ux3, uz3, x3, z3);
ECSM_RECIPE(kSums, 8, (x2, z2, x3, z3, ux3, uz3, x, z),
            x2 + z2, x2 - z2, x3 + z3, x3 - z3, ux3 + uz3, ux3 - uz3, x + z, x - z);
ECSM_RECIPE(kLeft1, 8, (a, b, c, d, uc, ud, plus, minus),    a, b, a,  b,  plus, minus);
ECSM_RECIPE(kRight1, 8, (a, b, c, d, uc, ud, plus, minus),   d, c, ud, uc, plus, minus);
// Lane 1 of the right side still lacks a24 times lane 1 of the left.
ECSM_RECIPE(kLeft2, 6, (da, cb, uda, ucb, aa, bb),
            aa, aa - bb, da + cb, uda - ucb, uda + ucb, uda - ucb);
ECSM_RECIPE(kRight2, 6, (da, cb, uda, ucb, aa, bb),
            bb, aa,      da + cb, da - cb,   da + cb,   uda - ucb);
// clang-format on

}  // namespace packed_ladder

template <typename G>
ECSM_NOINLINE typename G::Complete MulPackedLadder(const typename G::F::Words& k,
                                                   const typename G::F& u) {
  using namespace packed_ladder;  // NOLINT(google-build-using-namespace)
  using C = typename G::Constants;
  using F = typename G::F;
  using Rep = FoldedIfmaLimbs<typename C::Modulus>;
  using Eight = Lazy<Rep>;
  using Words = typename F::Words;
  // In: in each lane, a sum or a difference of two tight elements.
  const auto operand = [](const auto& limbs)
                           ECSM_INLINE_LAMBDA { return Rep::template Operand<2, 1>(limbs); };

  const std::array<Words, 8> start = {Words{1},   {}, u.ToWords(), {1}, Square(u).ToWords(),
                                      u.ToWords()};
  Eight state = Eight::FromWords(
      IfmaLanes::GatherInteger<F::kWords>([&](int lane) -> const Words& { return start[lane]; }));
  for (int i = C::kScalarBits - 1; i >= C::kCofactorBits; --i) {
    const uint64_t pair = ExtractBits(k, i, 2);
    const auto changed = IfmaLanes::Mask::FromLowBit(Vector512{} + (pair ^ (pair >> 1)));
    state.limbs = Select(changed, Mix<kChange>(state.limbs), Mix<kKeep>(state.limbs));
    const auto sums = operand(Mix<kSums>(state.limbs));
    state.limbs = Rep::Mul(Mix<kLeft1>(sums), Mix<kRight1>(sums));

    const auto left = operand(Mix<kLeft2>(state.limbs));
    const auto scaled = Rep::MulSmall(left, C::kA24);
    auto right = Mix<kRight2>(state.limbs);
    ECSM_UNROLL
    for (size_t j = 0; j < right.size(); ++j)
      right[j] = IfmaLanes::AddIn<0b10>(right[j], scaled[j]);
    state.limbs = Rep::Mul(left, operand(right));
  }

  const typename Eight::Words lanes = state.ToWords();
  const auto in_lane = [&](int lane) { return InLane<F>(lanes, lane); };
  return LadderResult<G>(k, {in_lane(2), in_lane(3)}, {in_lane(0), in_lane(1)});
}

}  // namespace ecsm::inline ECSM_TARGET
