// The fixed-base sum of one request, spread over the lanes: each sums an equal share of the digits.
#pragma once

#include <array>

#include "mul/fixed_base.h"

namespace ecsm::inline ECSM_TARGET {

// Wide is the group in lanes.
template <typename Wide>
class SpreadTable {
  using C = typename Wide::Constants;
  using Lanes = typename Wide::F::Lanes;
  using Word = typename Lanes::Word;
  using Affine = typename Wide::Affine;
  using Scalar = OddScalar<C, OneLane>;
  static constexpr int kLanes = Lanes::kCount;
  // Limbs of 32 bits are stored two to a word, so a scan of the same length has twice the entries.
  static constexpr int kPerWord = 8 / sizeof(typename Lanes::Cell);
  static constexpr int kWidth = kPerWord == 2 ? 6 : 5;
  static constexpr int kSteps = (Scalar::kBits + kLanes * kWidth - 1) / (kLanes * kWidth);

  // In a lane, the sum so far is a smaller multiple than the next addend, by three digits or more.
  // They could meet only across the order, which would have to be that close to an odd top digit.
  static_assert(kLanes >= 4);
  static_assert(kAlwaysComplete<Wide> ||
                C::kOrder.Bits(Scalar::kBits - 2 * kWidth, 2 * kWidth) == (1 << 2 * kWidth) - 1);

 public:
  using Widths = std::array<int, kLanes>;

  // next(widths) gives powers of the point, one to a lane. Each is the one before it, doubled as
  // often as that one's digit is wide.
  template <typename Next>
  ECSM_NOINLINE explicit SpreadTable(Next next) {
    std::array<Affine, kEntries> multiples;
    for (int step = 0; step < kSteps; ++step) {
      Widths widths;
      for (int lane = 0; lane < kLanes; ++lane) widths[lane] = Width(kLanes * step + lane);
      Wide::OddMultiples(next(widths), multiples);
      for (int j = 0; j < kEntries; ++j) steps_[step][j] = Pack(multiples[j]);
    }
  }

  // The lanes add up to k times the point.
  ECSM_INLINE typename Wide::Complete Parts(const Scalar& k) const {
    typename Wide::Running sum = Wide::StartRunning(Term(k, 0), Term(k, 1));
    for (int step = 2; step < kSteps; ++step) Wide::Add(sum, Term(k, step));
    return Wide::ToComplete(sum);
  }

 private:
  static constexpr int kEntries = 1 << (kWidth - 1);
  static constexpr int kLimbs = sizeof(Affine) / sizeof(Word);
  using Entry = std::conditional_t<kPerWord == 2, std::array<Word, kLimbs / 2>, Affine>;
  static_assert(sizeof(Entry) * kPerWord == sizeof(Affine));

  static Entry Pack(const Affine& p) {
    if constexpr (kPerWord == 1) {
      return p;
    } else {
      Entry entry;
      for (int i = 0; i < kLimbs / 2; ++i) {
        entry[i] = LoadChunk<Word>(p, 2 * i) | LoadChunk<Word>(p, 2 * i + 1) << 32;
      }
      return entry;
    }
  }

  static ECSM_INLINE Affine Unpack(const Entry& entry) {
    if constexpr (kPerWord == 1) {
      return entry;
    } else {
      Affine p;
      ECSM_UNROLL
      for (int i = 0; i < kLimbs; ++i) StoreChunk(p, i, entry[i / 2] >> i % 2 * 32 & 0xffffffff);
      return p;
    }
  }

  // The digits share the bits evenly, so each has kWidth or one fewer.
  static constexpr int Position(int digit) { return digit * Scalar::kBits / (kLanes * kSteps); }
  static constexpr int Width(int digit) { return Position(digit + 1) - Position(digit); }

  ECSM_NOINLINE Affine Term(const Scalar& k, int step) const {
    std::array<Digit<OneLane>, kLanes> digits;
    for (int lane = 0; lane < kLanes; ++lane) {
      digits[lane] = k.At(Position(kLanes * step + lane), Width(kLanes * step + lane));
    }
    const Word index = Lanes::Gather([&](int lane) { return digits[lane].index; });
    const Word negative = Lanes::Gather([&](int lane) { return digits[lane].negative.bits(); });
    Affine term = Unpack(Lookup<Entry>(steps_[step], index));
    Wide::NegateIf(Lanes::Mask::FromBits(negative), term);
    return term;
  }

  // Lane l of step s holds the odd multiples for digit s kLanes + l.
  std::array<std::array<Entry, kEntries>, kSteps> steps_;
};

}  // namespace ecsm::inline ECSM_TARGET
