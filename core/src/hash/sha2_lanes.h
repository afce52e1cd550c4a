// SHA-2 (FIPS 180-4) of several short messages, one to each lane of 512 bits: sixteen for SHA-256,
// whose Cell is 32 bits, and eight for SHA-384 and SHA-512. Only lengths steer it.
#pragma once

#include <endian.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "ct/mask.h"
#include "ct/transpose.h"
#include "ecsm/bytes.h"
#include "hash/sha2_constants.h"

namespace ecsm::inline ECSM_TARGET {

template <typename Cell>
class Sha2Lanes {
  static constexpr int kBits = 8 * sizeof(Cell);
  static constexpr bool kWide = kBits == 64;
  using Vector32 = uint32_t __attribute__((vector_size(64)));

 public:
  using Word = std::conditional_t<kWide, Vector512, Vector32>;
  using State = std::array<Word, 8>;
  using Block = std::array<Word, 16>;
  static constexpr int kLanes = 64 / sizeof(Cell);
  static constexpr size_t kBlockBytes = 16 * sizeof(Cell);

  // For a digest of that many words.
  static State Initial(int words) {
    State state;
    for (int i = 0; i < 8; ++i) {
      state[i] = Word{} + High(sha2::kInitialValues[words == 6 ? 8 + i : i]);
    }
    return state;
  }

  // Sections 6.2.2 and 6.4.2. It uses the block up.
  static ECSM_NOINLINE void Compress(State& state, Block& w) {
    State s = state;
    for (int first = 0; first < (kWide ? 80 : 64); first += 16) {
      ECSM_UNROLL
      for (int t = 0; t < 16; ++t) {
        if (first > 0) {
          w[t] += Small<1>(w[(t + 14) % 16]) + w[(t + 9) % 16] + Small<0>(w[(t + 1) % 16]);
        }
        const auto [a, b, c, d, e, f, g, h] = s;
        const Word t1 = Opaque(Opaque(h + w[t] + High(sha2::kRoundConstants[first + t])) +
                               (g ^ (e & (f ^ g)))) +
                        Large<1>(e);
        s = {t1 + (Large<0>(a) + ((a & b) | (c & (a | b)))), a, b, c, d + t1, e, f, g};
      }
    }
    for (int i = 0; i < 8; ++i) state[i] += s[i];
  }

  // A message for each lane, padded to whole blocks of at most kCapacity bytes in all.
  template <size_t kCapacity>
  class Messages {
   public:
    // The next lane gets `gap` zeros and the parts. `earlier` bytes were hashed before them.
    void Add(size_t earlier, size_t gap, std::span<const ByteView> parts) {
      uint8_t* const bytes = bytes_[count_];
      size_t size = gap;
      for (const ByteView part : parts) size += part.size();
      const size_t blocks = (size + 2 * sizeof(Cell)) / kBlockBytes + 1;
      std::memset(bytes, 0, kBlockBytes);
      std::memset(bytes + size / kBlockBytes * kBlockBytes, 0, kBlockBytes);
      std::memset(bytes + (blocks - 1) * kBlockBytes, 0, kBlockBytes);
      uint8_t* end = bytes + gap;
      for (const ByteView part : parts) end = std::copy(part.begin(), part.end(), end);
      *end = 0x80;
      StoreChunk<uint64_t>(bytes[blocks * kBlockBytes - 8], 0, htobe64(8 * (earlier + size)));
      blocks_[count_++] = static_cast<Cell>(blocks);
      most_blocks_ = std::max(most_blocks_, blocks);
    }

    // Hashes them on from `state`, with `start` laid over their first words.
    ECSM_NOINLINE State Absorb(State state, std::span<const Word> start = {}) const {
      for (size_t b = 0; b < most_blocks_; ++b) {
        Block block = Load(b);
        for (size_t i = 0; b == 0 && i < start.size(); ++i) block[i] |= start[i];
        State next = state;
        Compress(next, block);
        const auto goes_on = Word(LoadChunk<Word>(blocks_, 0) > static_cast<Cell>(b));
        for (int i = 0; i < 8; ++i) state[i] ^= (state[i] ^ next[i]) & goes_on;
      }
      return state;
    }

   private:
    // A lane that has no such block takes the first lane's first.
    ECSM_INLINE Block Load(size_t b) const {
      Block block;
      for (int part = 0; part < 16 / kLanes; ++part) {
        Word words[kLanes];
        ECSM_UNROLL
        for (int lane = 0; lane < kLanes; ++lane) {
          const uint8_t& first = b < blocks_[lane] ? bytes_[lane][b * kBlockBytes] : bytes_[0][0];
          words[lane] = SwapBytes(LoadChunk<Word>(first, part));
        }
        Transpose(words);
        ECSM_UNROLL
        for (int i = 0; i < kLanes; ++i) block[part * kLanes + i] = words[i];
      }
      return block;
    }

    alignas(64) uint8_t bytes_[kLanes][kCapacity];
    Cell blocks_[kLanes] = {};
    size_t most_blocks_ = 0;
    int count_ = 0;
  };

  // Word `lane` of the result starts with that lane's digest, as bytes.
  static ECSM_NOINLINE void ToBytes(const State& state, Word (&digests)[kLanes]) {
    Word words[kLanes] = {};
    std::ranges::copy(state, words);
    Transpose(words);
    for (int lane = 0; lane < kLanes; ++lane) digests[lane] = SwapBytes(words[lane]);
  }

 private:
  static ECSM_INLINE Cell High(uint64_t constant) { return constant >> (64 - kBits); }
  static ECSM_INLINE Word Rotate(const Word& x, int n) { return x >> n | x << (kBits - n); }

  // The capital and the small sigmas of section 4.1.
  template <int i>
  static ECSM_INLINE Word Large(const Word& x) {
    constexpr int kBy[2][2][3] = {{{2, 13, 22}, {6, 11, 25}}, {{28, 34, 39}, {14, 18, 41}}};
    return Rotate(x, kBy[kWide][i][0]) ^ Rotate(x, kBy[kWide][i][1]) ^ Rotate(x, kBy[kWide][i][2]);
  }
  template <int i>
  static ECSM_INLINE Word Small(const Word& x) {
    constexpr int kBy[2][2][3] = {{{7, 18, 3}, {17, 19, 10}}, {{1, 8, 7}, {19, 61, 6}}};
    return Rotate(x, kBy[kWide][i][0]) ^ Rotate(x, kBy[kWide][i][1]) ^ (x >> kBy[kWide][i][2]);
  }

  static ECSM_INLINE Word SwapBytes(const Word& x) {
    using Bytes = uint8_t __attribute__((vector_size(64)));
    return [&]<int... i>(std::integer_sequence<int, i...>) ECSM_INLINE_LAMBDA {
      return Word(__builtin_shufflevector(Bytes(x), Bytes(x), (i ^ (kBits / 8 - 1))...));
    }(std::make_integer_sequence<int, 64>());
  }
};

}  // namespace ecsm::inline ECSM_TARGET
