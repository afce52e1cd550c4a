// Many squarings in a binary field as one linear map. It reads the whole matrix, so its input may
// be secret, and unlike the squarings it has no chain that the processor must wait for.
#pragma once

#include <array>

#include "ct/mask.h"

namespace ecsm::inline ECSM_TARGET {

// F has one lane.
template <typename F>
class SquaringMatrix {
  using Chunk = ScanVector;
  static constexpr int kChunks = (8 * F::kWords + sizeof(Chunk) - 1) / sizeof(Chunk);
  using Row = std::array<Chunk, kChunks>;

 public:
  // The map that takes x to `image`, and so x^i to image^i.
  ECSM_NOINLINE explicit SquaringMatrix(const F& image) {
    F power = F::One();
    for (Row& row : rows_) {
      const typename F::Words words = power.ToWords();
      row = {};
      std::memcpy(row.data(), words.data(), sizeof words);
      power = power * image;
    }
  }

  ECSM_NOINLINE F Apply(const F& a) const {
    const typename F::Words words = a.ToWords();
    Row sum{};
    for (int first = 0; first < F::kBits; first += 64) {
      const Chunk word = Chunk{} + words[first / 64];
      const int count = F::kBits - first < 64 ? F::kBits - first : 64;
      // Two bits at a time, for two chains of sums. The last row is there to make up a pair.
      Chunk bits = word;
#pragma GCC unroll 2
      for (int i = 0; i < count; i += 2, bits >>= 2) {
        const Chunk even = MaskOf<Chunk>::FromLowBit(bits).bits();
        const Chunk odd = MaskOf<Chunk>::FromLowBit(bits >> 1).bits();
        ECSM_UNROLL
        for (int j = 0; j < kChunks; ++j) {
          sum[j] ^= Opaque((rows_[first + i][j] & even) ^ (rows_[first + i + 1][j] & odd));
        }
      }
    }
    return F::FromWords(LoadChunk<typename F::Words>(sum, 0));
  }

 private:
  std::array<Row, F::kBits + F::kBits % 2> rows_;
};

}  // namespace ecsm::inline ECSM_TARGET
