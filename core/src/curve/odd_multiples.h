// A table of odd multiples by plain additions, for groups that have no better way.
#pragma once

#include <array>
#include <span>

#include "field/batch_invert.h"

namespace ecsm::inline ECSM_TARGET {

// table[j] = (2j + 1) p for j < count.
template <typename G, size_t kCapacity>
ECSM_NOINLINE void OddMultiplesByAddition(const typename G::Affine& p,
                                          std::array<typename G::Affine, kCapacity>& table,
                                          size_t count) {
  std::array<typename G::Fast, kCapacity> multiples;
  multiples[0] = G::Lift(p);
  typename G::Fast step = multiples[0];
  G::Double(step, 1);
  for (size_t j = 1; j < count; ++j) {
    multiples[j] = multiples[j - 1];
    G::Add(multiples[j], step);
  }
  std::array<typename G::F, kCapacity> inverses;
  InvertAll(std::span(inverses.data(), count), [&](size_t j) { return multiples[j].z; });
  for (size_t j = 0; j < count; ++j) table[j] = G::ToAffine(multiples[j], inverses[j]);
}

}  // namespace ecsm::inline ECSM_TARGET
