// How a word holds one value for each of several requests.
#pragma once

#include <array>

#include "ct/mask.h"

namespace ecsm::inline ECSM_TARGET {

// When a lane is wider than 64 bits, each 64 bits of it hold the same value.
template <typename WordType, int kLaneCount>
struct LanesOf {
  using Word = WordType;
  using Mask = MaskOf<Word>;
  // One integer to a lane, as little-endian words.
  template <int kWords>
  using Integer = std::array<Word, kWords>;

  static constexpr int kCount = kLaneCount;
  static constexpr int kStride = sizeof(Word) / 8 / kCount;

  // The word that holds value_of(lane) in each lane.
  template <typename Function>
  static ECSM_INLINE constexpr Word Gather(const Function& value_of) {
    return [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) ECSM_INLINE_LAMBDA {
      return Word{static_cast<uint64_t>(value_of(kIndex / kStride))...};
    }(std::make_integer_sequence<int, kCount * kStride>());
  }

  static ECSM_INLINE constexpr Word Broadcast(uint64_t value) {
    return Gather([=](int /*lane*/) { return value; });
  }

  // Gather for integers: words_of(lane) can be indexed up to kWords.
  template <int kWords, typename Function>
  static ECSM_INLINE Integer<kWords> GatherInteger(const Function& words_of) {
    Integer<kWords> integer;
    for (int i = 0; i < kWords; ++i) {
      integer[i] = Gather([&](int lane) ECSM_INLINE_LAMBDA { return words_of(lane)[i]; });
    }
    return integer;
  }

  static ECSM_INLINE uint64_t Get(const Word& word, int lane) {
    return LoadChunk<uint64_t>(word, static_cast<size_t>(lane) * kStride);
  }
  static ECSM_INLINE MaskOf<uint64_t> Get(const Mask& mask, int lane) {
    return MaskOf<uint64_t>::FromBits(Get(mask.bits(), lane));
  }
};

using OneLane = LanesOf<uint64_t, 1>;

// Bits [position, position + count) of a little-endian integer in each lane; 0 < count < 64.
template <typename Word, size_t kWords>
ECSM_INLINE constexpr Word ExtractBits(const std::array<Word, kWords>& words, int position,
                                       int count) {
  const auto index = static_cast<size_t>(position) / 64;
  const int shift = position % 64;
  if (index >= kWords) return Word{};
  Word bits = words[index] >> shift;
  if (shift + count > 64 && index + 1 < kWords) bits |= words[index + 1] << (64 - shift);
  return bits & ((uint64_t{1} << count) - 1);
}

}  // namespace ecsm::inline ECSM_TARGET
