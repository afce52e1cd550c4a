// A spread table for the generator, where there is no packed form. Its steps are summed in the
// lanes' own group, Wide, and the result leaves in the group for one request, Lone.
#pragma once

#include <algorithm>
#include <bit>
#include <tuple>

#include "mul/shares.h"
#include "mul/spread_table.h"

namespace ecsm::inline ECSM_TARGET {

template <typename Wide>
const SpreadTable<Wide>& SpreadTableOfGenerator() {
  using Lanes = typename Wide::F::Lanes;
  static const SpreadTable<Wide> kTable(
      [power = Wide::Lift(Generator<Wide>())](const auto& widths) mutable {
        typename Wide::Fast powers = power;
        for (int lane = 0; lane < Lanes::kCount; ++lane) {
          const auto here = Lanes::Gather([&](int other) { return other == lane ? -1 : 0; });
          powers = Select(Lanes::Mask::FromBits(here), power, powers);
          Wide::Double(power, widths[lane]);
        }
        return Wide::ToAffine(powers, Invert(powers.z));
      });
  return kTable;
}

// Adds to each lane the one that is kFar from it.
template <typename Wide, int kFar>
ECSM_INLINE void AddAcrossLanes(typename Wide::Complete& sum) {
  using Lanes = typename Wide::F::Lanes;
  using Word = typename Lanes::Word;
  auto partner = std::bit_cast<std::array<Word, sizeof sum / sizeof(Word)>>(sum);
  [&]<int... kLane>(std::integer_sequence<int, kLane...>) ECSM_INLINE_LAMBDA {
    for (Word& limb : partner) limb = __builtin_shufflevector(limb, limb, (kLane ^ kFar)...);
  }(std::make_integer_sequence<int, Lanes::kCount>());
  Wide::Add(sum, std::bit_cast<typename Wide::Complete>(partner));
}

// The point in each lane. Its coordinates are projective, so they may all change by one factor.
template <typename Lone, typename Wide>
class LanePoints {
  using F = typename Wide::F;
  static constexpr int kCoordinates = sizeof(typename Wide::Complete) / sizeof(F);

 public:
  explicit LanePoints(const typename Wide::Complete& p) {
    std::ranges::transform(std::bit_cast<std::array<F, kCoordinates>>(p), words_.begin(),
                           []<typename Rep>(const Lazy<Rep>& a) {
                             if constexpr (requires { Rep::ToWordsScaled(a.limbs); }) {
                               return Rep::ToWordsScaled(a.limbs);
                             } else {
                               return a.ToWords();
                             }
                           });
  }

  typename Lone::Complete operator[](int lane) const {
    const auto coordinate = [&](const typename F::Words& lanes) {
      typename Lone::F::Words words;
      for (int i = 0; i < F::kWords; ++i) words[i] = F::Lanes::Get(lanes[i], lane);
      if constexpr (requires { Lone::F::FromWordsScaled(words); }) {
        return Lone::F::FromWordsScaled(words);
      } else {
        return Lone::F::FromWords(words);
      }
    };
    return std::apply(
        [&](const auto&... each) { return typename Lone::Complete{coordinate(each)...}; }, words_);
  }

 private:
  std::array<typename F::Words, kCoordinates> words_;
};

template <typename Lone, typename Wide>
typename Lone::Complete SumOfSpreadParts(const ScalarIn<Lone>& k) {
  typename Wide::Complete sums = SpreadTableOfGenerator<Wide>().Parts(k);
  if constexpr (Wide::F::Lanes::kCount == 8) {
    Unroll<3>([&](auto level) ECSM_INLINE_LAMBDA { AddAcrossLanes<Wide, 1 << level>(sums); });
    return LanePoints<Lone, Wide>(sums)[0];
  } else {  // Three additions for one request are quicker than two in AVX2's lanes.
    const LanePoints<Lone, Wide> parts(sums);
    typename Lone::Complete sum = parts[0];
    for (int lane = 1; lane < Wide::F::Lanes::kCount; ++lane) Lone::Add(sum, parts[lane]);
    return sum;
  }
}

// The lanes use more stack than the wipe that follows a product in Lone reaches.
template <typename Lone, typename Wide>
typename Lone::Complete MulSpreadGenerator(const ScalarIn<Lone>& k) {
  typename Lone::Complete product;
  RunAndWipe(16 * sizeof(typename Wide::Complete),
             [&] { product = SumOfSpreadParts<Lone, Wide>(k); });
  return product;
}

}  // namespace ecsm::inline ECSM_TARGET
