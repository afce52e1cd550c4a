// Many inversions for the price of one and three products each (Montgomery's trick).
#pragma once

#include <span>

#include "ct/mask.h"

namespace ecsm::inline ECSM_TARGET {

// inverses[i] = 1 / value_of(i). Where a value is zero its inverse is 1.
template <typename F, typename Function>
void InvertAll(std::span<F> inverses, const Function& value_of) {
  // A zero would wipe out the shared product, and with it every other caller's answer.
  const auto nonzero = [&](size_t i) -> F {
    const F value = value_of(i);
    return Select(IsZero(value), F::One(), value);
  };
  const auto product = [](const F& a, const F& b) ECSM_NOINLINE -> F { return a * b; };

  inverses[0] = nonzero(0);
  for (size_t i = 1; i < inverses.size(); ++i) inverses[i] = product(inverses[i - 1], nonzero(i));
  F inverse = Invert(inverses.back());
  for (size_t i = inverses.size() - 1; i > 0; --i) {
    inverses[i] = product(inverse, inverses[i - 1]);
    inverse = product(inverse, nonzero(i));
  }
  inverses[0] = inverse;
}

}  // namespace ecsm::inline ECSM_TARGET
