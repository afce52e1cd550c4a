// The signed window method, on a whole scalar or on a run of its bits.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "ct/scan.h"
#include "mul/odd_scalar.h"

namespace ecsm::inline ECSM_TARGET {

template <typename G>
using ScalarIn = OddScalar<typename G::Constants, typename G::F::Lanes>;

template <typename G, typename Point>
ECSM_INLINE Point SignedLookup(std::span<const Point> table,
                               const Digit<typename G::F::Lanes>& digit) {
  Point entry = Lookup<Point>(table, digit.index);
  G::NegateIf(digit.negative, entry);
  return entry;
}

// The digits of bits [low, high) of k, times p.
//
// After the doublings the sum is at least 2^width times p and the addend less, so they are neither
// equal nor opposite unless they wrap around the order. Only the last addition of a whole scalar
// can.
template <typename G>
ECSM_NOINLINE typename G::Complete MulWindow(const ScalarIn<G>& k, const typename G::Affine& p,
                                             int low = 0, int high = ScalarIn<G>::kBits) {
  // A wider window saves additions, and costs twice the table.
  const int length = high - low;
  const int width = length > 130 ? 5 : length > 45 ? 4 : length > 14 ? 3 : 2;
  std::array<typename G::Affine, 16> multiples;
  const size_t entries = size_t{1} << (width - 1);
  G::OddMultiples(p, multiples, entries);
  const auto term = [&](int position) ECSM_NOINLINE {
    return SignedLookup<G, typename G::Affine>({multiples.data(), entries},
                                               k.At(position, std::min(width, high - position)));
  };

  int position = low + (length - 1) / width * width;
  typename G::Fast sum = G::Lift(term(position));
  while (position > low) {
    position -= width;
    const typename G::Affine addend = term(position);
    G::Double(sum, width);
    if (high - position >= ScalarIn<G>::kBits) {
      typename G::Complete total = G::ToComplete(sum);
      G::Add(total, G::ToComplete(addend));
      return total;
    }
    G::Add(sum, addend);
  }
  G::Double(sum, low);
  return G::ToComplete(sum);
}

}  // namespace ecsm::inline ECSM_TARGET
