// Small linear combinations of a vector's eight lanes, worked out when compiling.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "field/simd_ifma.h"

namespace ecsm::inline ECSM_TARGET {

// A sum of lanes with integer coefficients. Lane(2) - 3 * Lane(0) is one.
struct Form {
  friend constexpr Form operator+(Form a, const Form& b) {
    for (size_t i = 0; i < a.times.size(); ++i) a.times[i] += b.times[i];
    return a;
  }
  friend constexpr Form operator*(int factor, Form a) {
    for (int& coefficient : a.times) coefficient *= factor;
    return a;
  }
  friend constexpr Form operator-(const Form& a, const Form& b) { return a + -1 * b; }

  std::array<int, 8> times{};
};

constexpr Form Lane(int index) {
  Form form;
  form.times[index] = 1;
  return form;
}

// Lane(0), Lane(1) and so on, for a formula to name.
template <int kCount>
constexpr std::array<Form, kCount> FirstLanes() {
  std::array<Form, kCount> lanes;
  for (int i = 0; i < kCount; ++i) lanes[i] = Lane(i);
  return lanes;
}

// What each lane of a result is. A lane left out may end up holding any lane of the input.
using Recipe = std::array<Form, 8>;

// Defines a recipe over the first `count` lanes, named by the list `lanes`.
// clang-format off
#define ECSM_RECIPE(name, count, lanes, ...)                       \
  inline constexpr Recipe name = [] {                              \
    [[maybe_unused]] const auto [ECSM_LIST lanes] = FirstLanes<count>(); \
    return Recipe{__VA_ARGS__};                                    \
  }()
#define ECSM_LIST(...) __VA_ARGS__
// clang-format on

namespace lane_mix {

// One term for each lane: lane source[i] of the input, times 2^shift[i], added or subtracted.
struct Pass {
  std::array<int, 8> source = {0, 1, 2, 3, 4, 5, 6, 7};
  std::array<uint64_t, 8> shift{};
  uint8_t added = 0;
  uint8_t subtracted = 0;
};

// A lane's terms are its coefficients' bits. The added ones come first, and of those its own lane,
// so that the first pass seldom has to move or negate anything.
consteval Pass PassOf(const Recipe& recipe, int number) {
  Pass pass;
  for (int lane = 0; lane < 8; ++lane) {
    int seen = 0;
    for (const int sign : {1, -1}) {
      for (int offset = 0; offset < 8; ++offset) {
        const int source = (lane + offset) % 8;
        auto bits = static_cast<unsigned>(std::max(0, sign * recipe[lane].times[source]));
        for (; bits != 0; bits &= bits - 1) {
          if (seen++ != number) continue;
          pass.source[lane] = source;
          pass.shift[lane] = std::countr_zero(bits);
          (sign > 0 ? pass.added : pass.subtracted) |= 1 << lane;
        }
      }
    }
  }
  return pass;
}

template <const Recipe& kRecipe, int kNumber>
ECSM_INLINE Vector512 Apply(const Vector512& input, Vector512 sum) {
  constexpr Pass kPass = PassOf(kRecipe, kNumber);
  if constexpr ((kPass.added | kPass.subtracted) == 0) {
    return sum;
  } else {
    constexpr auto kFrom = kPass.source;
    Vector512 term = __builtin_shufflevector(input, input, kFrom[0], kFrom[1], kFrom[2], kFrom[3],
                                             kFrom[4], kFrom[5], kFrom[6], kFrom[7]);
    if constexpr (kPass.shift != Pass().shift) term <<= std::bit_cast<Vector512>(kPass.shift);
    if constexpr (kNumber == 0) {
      static_assert(kPass.subtracted == 0, "each lane needs a term to add");
      sum = term;
    } else {
      if constexpr (kPass.added != 0) sum = IfmaLanes::AddIn<kPass.added>(sum, term);
      if constexpr (kPass.subtracted != 0) sum = IfmaLanes::SubtractIn<kPass.subtracted>(sum, term);
    }
    return Apply<kRecipe, kNumber + 1>(input, sum);
  }
}

}  // namespace lane_mix

// The recipe on each limb, with no carries. It comes by reference because GCC 14 takes two
// arguments by value for the same one when they differ only in where their zeros are.
template <const Recipe& kRecipe, size_t kCount>
ECSM_INLINE std::array<Vector512, kCount> Mix(const std::array<Vector512, kCount>& limbs) {
  std::array<Vector512, kCount> mixed;
  ECSM_UNROLL
  for (size_t i = 0; i < kCount; ++i) mixed[i] = lane_mix::Apply<kRecipe, 0>(limbs[i], limbs[i]);
  return mixed;
}

}  // namespace ecsm::inline ECSM_TARGET
