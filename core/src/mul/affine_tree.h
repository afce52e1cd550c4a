// The fixed-base sums of a whole batch, in affine coordinates for as long as enough additions
// remain to share an inversion.
//
// Row i gives the term d 2^(i w) p for an odd digit d, whatever the scalar. Take two disjoint sets
// of rows below the top one. The lowest of those rows has fewer factors of two than any other, so
// the two sums are neither equal nor opposite as integers. Their sizes add up to less than the top
// row's power of two, which is below the order. So no two partial sums are equal or opposite points
// and none is O, in whatever order the rows are added. The top row comes last, by complete
// formulas.
#pragma once

#include <algorithm>
#include <new>
#include <span>

#include "curve/chords.h"

namespace ecsm::inline ECSM_TARGET {

template <typename G>
class AffineTree {
  using Sum = typename Chords<G>::Sum;

 public:
  // In: at least two rows.
  AffineTree(size_t rows, size_t vectors) : top_(rows - 1), vectors_(vectors) {
    // The fewest leaves that take the rows in as few rounds.
    const size_t most = std::min(rows / 2, kMostBytes / sizeof(Sum) / vectors);
    if (vectors < kFewestVectors || most * vectors < kFewest) return;
    const size_t rounds = (top_ + most - 1) / most;
    leaves_ = (top_ + rounds - 1) / rounds;
  }

  // What Add needs beside a multiplication's usual scratch.
  size_t stack_bytes() const { return leaves_ * vectors_ * sizeof(Sum); }

  // totals[v] = the sum over the rows of term(row, v), a SignedPoint. It takes a row for all the
  // vectors in turn, so the row is fetched into the cache once.
  template <typename Term>
  ECSM_NOINLINE void Add(const Term& term, typename G::Complete* totals) const {
    auto* const sums = static_cast<Sum*>(__builtin_alloca_with_align(stack_bytes(), 512));
    const auto leaf = [&](size_t i) { return sums + i * vectors_; };
    size_t row = 0;
    for (; row < leaves_; ++row) {
      for (size_t v = 0; v < vectors_; ++v) {
        new (&leaf(row)[v].point) auto(Chords<G>::Import(term(row, v)));
      }
    }

    // In a round, leaves take a further row each while there are any. The others pair off.
    size_t left = leaves_;
    for (;;) {
      const size_t fed = std::min(left, top_ - row);
      const size_t pairs = (left - fed) / 2;
      if ((fed + pairs) * vectors_ < kFewest) break;
      Chords<G> chords;
      for (size_t i = 0; i < fed; ++i, ++row) {
        chords.Begin({leaf(i), vectors_}, [&](size_t v) { return term(row, v); });
      }
      left -= pairs;
      chords.Begin({leaf(fed), pairs * vectors_},
                   [&](size_t i) -> const auto& { return leaf(left)[i].point; });
      chords.Finish({sums, leaf(fed + pairs)});
    }

    for (size_t v = 0; v < vectors_; ++v) {
      const auto addend = [&](size_t i) ECSM_NOINLINE {
        SignedPoint<G> p = term(i, v);
        G::NegateIf(p.negative, p.point);
        return p.point;
      };
      typename G::Fast sum = G::Lift(Chords<G>::Export(leaf(0)[v].point));
      for (size_t i = 1; i < left; ++i) G::Add(sum, Chords<G>::Export(leaf(i)[v].point));
      for (size_t i = row; i < top_; ++i) G::Add(sum, addend(i));
      new (totals + v) auto(G::ToComplete(sum));
      G::Add(totals[v], G::ToComplete(addend(top_)));
    }
  }

 private:
  static constexpr bool kPrime = G::Constants::kFamily == Family::kPrime;
  // This many additions, of a vector each, save more than their inversion costs.
  static constexpr size_t kFewest = kPrime ? 24 : 48;
  // A binary curve's terms must first be turned from lambda to y, which leaves less to gain.
  static constexpr size_t kFewestVectors = kPrime ? 2 : 8;
  // More leaves would save inversions, but outgrow the cache, and all of them must be wiped.
  static constexpr size_t kMostBytes = size_t{240} << 10;

  const size_t top_;
  const size_t vectors_;
  size_t leaves_ = 1;  // How many partial sums each vector starts with.
};

}  // namespace ecsm::inline ECSM_TARGET
