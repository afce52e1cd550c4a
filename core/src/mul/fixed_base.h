// Multiplication of a point that is known in advance: one table row and one addition for each
// digit, and no doubling.
#pragma once

#include <algorithm>
#include <array>

#include "curve/coordinates.h"
#include "field/moduli.h"
#include "mul/overlapped_sum.h"
#include "mul/window.h"

namespace ecsm::inline ECSM_TARGET {

template <typename G, int kWidth>
class FixedBase {
  using Affine = typename G::Affine;
  using Lanes = typename G::F::Lanes;
  static constexpr int kBits = ScalarIn<G>::kBits;
  static constexpr int kEntries = 1 << (kWidth - 1);

 public:
  static constexpr int kRows = (kBits + kWidth - 1) / kWidth;

  // Row i holds the odd multiples of 2^(i kWidth) p. In: the same p in every lane.
  ECSM_NOINLINE explicit FixedBase(Affine p) {
    std::array<Affine, kEntries> multiples;
    for (auto& row : rows_) {
      G::OddMultiples(p, multiples);
      for (int j = 0; j < kEntries; ++j) row.Set(j, multiples[j]);
      typename G::Fast next = G::Lift(p);
      G::Double(next, kWidth);
      p = G::ToAffine(next, Invert(next.z));
    }
  }

  // The digits of k for rows [first, last), times p.
  typename G::Complete Mul(const ScalarIn<G>& k, int first = 0, int last = kRows) const {
    if constexpr (OverlapsScans<G>) {
      return SumBesideScans<G>(rows_.data(), first, last, last - first == kRows,
                               [&](int i) ECSM_INLINE_LAMBDA { return DigitOf(k, i); });
    } else {
      return Sum(k, first, last, [](const Row& row, const auto& index) { return row.Get(index); });
    }
  }

  typename G::Complete MulVartime(const ScalarIn<G>& k) const {
    if constexpr (Lanes::kCount > 1) {
      return Mul(k);
    } else {
      for (int i = 0; i < kRows; ++i) __builtin_prefetch(&rows_[i].GetVartime(DigitOf(k, i).index));
      return Sum(k, 0, kRows, [](const Row& row, uint64_t index) { return row.GetVartime(index); });
    }
  }

  // One of the addends of Mul.
  ECSM_NOINLINE SignedPoint<G> Term(const ScalarIn<G>& k, int row) const {
    const Digit<Lanes> digit = DigitOf(k, row);
    return {rows_[row].Get(digit.index), digit.negative};
  }

 private:
  using Row = SharedTable<Lanes, Affine, kEntries>;

  static ECSM_INLINE Digit<Lanes> DigitOf(const ScalarIn<G>& k, int i) {
    return k.At(i * kWidth, std::min(kWidth, kBits - i * kWidth));
  }

  // The sum so far is a smaller multiple of p than the next addend, so they are neither equal nor
  // opposite unless they wrap around the order. Only the last addition of a whole scalar can.
  template <typename Get>
  ECSM_NOINLINE typename G::Complete Sum(const ScalarIn<G>& k, int first, int last,
                                         const Get& get) const {
    const auto term = [&](int i) ECSM_NOINLINE {
      const Digit<Lanes> digit = DigitOf(k, i);
      Affine entry = get(rows_[i], digit.index);
      G::NegateIf(digit.negative, entry);
      return entry;
    };
    const bool whole = last - first == kRows;
    typename G::Fast sum = G::Lift(term(first));
    for (int i = first + 1; i < (whole ? last - 1 : last); ++i) G::Add(sum, term(i));
    typename G::Complete total = G::ToComplete(sum);
    if (whole) G::Add(total, G::ToComplete(term(last - 1)));
    return total;
  }

  std::array<Row, kRows> rows_;
};

// A scan reads a whole row, so a row is as wide as the scan stays cheap beside an addition. With
// AVX2, the scan of a row twice as long still hides in one addition on P-256.
template <typename G>
inline constexpr int kGeneratorWidth =
    sizeof(typename G::F::Lanes::Word) == 64 || (OverlapsScans<G> && kRegisterBytes >= 32 &&
                                                 std::is_same_v<typename G::F::Modulus, P256Prime>)
        ? 7
        : 6;

template <typename G>
struct FixedBaseFor {
  using Type = FixedBase<G, kGeneratorWidth<G>>;
};

template <typename G>
using GeneratorTable = typename FixedBaseFor<G>::Type;

// Built at its first use.
template <typename G>
const GeneratorTable<G>& TableOfGenerator() {
  static const GeneratorTable<G> kTable(Generator<G>());
  return kTable;
}

}  // namespace ecsm::inline ECSM_TARGET
