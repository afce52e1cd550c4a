// Between big-endian bytes and the kernels' words. Constant-time in the values.
#pragma once

#include <endian.h>

#include <cstring>
#include <span>

#include "field/uint.h"
#include "kernels/kernel.h"

namespace ecsm {

using Number = Uint<std::tuple_size_v<Words>>;

inline Words FromBigEndian(ByteView bytes) {
  Words words{};
  size_t left = bytes.size();
  uint64_t* word = words.data();
  for (; left >= 8; left -= 8) *word++ = be64toh(LoadChunk<uint64_t>(bytes[left - 8], 0));
  for (size_t i = 0; i < left; ++i) *word = *word << 8 | bytes[i];
  return words;
}

// Fills `bytes` with the low end of the number.
inline void ToBigEndian(const Words& words, std::span<uint8_t> bytes) {
  size_t left = bytes.size();
  const uint64_t* word = words.data();
  for (; left >= 8; left -= 8) StoreChunk<uint64_t>(bytes[left - 8], 0, htobe64(*word++));
  for (size_t i = 0; i < left; ++i) bytes[left - 1 - i] = static_cast<uint8_t>(*word >> (8 * i));
}

// The leftmost `bits` bits, or all that there are: bits2int of RFC 6979.
inline Words LeftmostBits(ByteView bytes, size_t bits) {
  if (8 * bytes.size() <= bits) return FromBigEndian(bytes);
  const size_t used = (bits + 7) / 8;
  Words words = FromBigEndian(bytes.first(used));
  if (const size_t extra = 8 * used - bits) {
    for (size_t i = 0; i < words.size(); ++i) {
      words[i] = words[i] >> extra | (i + 1 < words.size() ? words[i + 1] << (64 - extra) : 0);
    }
  }
  return words;
}

// Whether 0 < x < order.
inline Mask IsNonzeroBelow(const Words& x, const Words& order) {
  return ~Number{x}.IsZero() & Number{x}.IsBelow(Number{order});
}

}  // namespace ecsm
