// The outcome of comparing secrets, and choosing by it without a branch.
#pragma once

#include "ct/secret.h"
#include "ct/target.h"

namespace ecsm::inline ECSM_TARGET {

// Hides a value from the optimizer, which would otherwise turn a mask back into a branch, or into
// an AVX-512 load that skips memory under a secret mask.
template <typename Word>
ECSM_INLINE Word Opaque(Word word) {
  if constexpr (std::is_integral_v<Word>) {
    asm("" : "+r"(word));
  } else if constexpr (sizeof(Word) > kRegisterBytes) {
    asm("" : "+m"(word));
  } else {
#if defined(__x86_64__)
    asm("" : "+v"(word));
#elif defined(__aarch64__)
    asm("" : "+w"(word));
#else
    asm("" : "+m"(word));
#endif
  }
  return word;
}

// All ones or all zeros in each 64 bits of Word. It has no conversion to bool.
template <typename Word>
class MaskOf {
 public:
  MaskOf() = default;

  static ECSM_INLINE MaskOf FromBits(Word all_or_none) { return MaskOf(Opaque(all_or_none)); }
  static ECSM_INLINE MaskOf FromLowBit(Word word) { return FromBits(-(word & 1)); }
  static ECSM_INLINE MaskOf FromSignBit(Word word) { return FromBits(-(word >> 63)); }
  static ECSM_INLINE MaskOf IsZero(Word word) { return FromBits(((word | -word) >> 63) - 1); }

  static ECSM_INLINE MaskOf Equal(Word a, Word b) {
    if constexpr (sizeof(Word) >= (kArm64 ? 16 : 32) && sizeof(Word) <= kRegisterBytes) {
      return FromBits(reinterpret_cast<Word>(a == b));
    } else {
      return IsZero(a ^ b);
    }
  }

  friend ECSM_INLINE MaskOf operator~(MaskOf a) { return MaskOf(~a.bits_); }
  friend ECSM_INLINE MaskOf operator&(MaskOf a, MaskOf b) { return MaskOf(a.bits_ & b.bits_); }
  friend ECSM_INLINE MaskOf operator|(MaskOf a, MaskOf b) { return MaskOf(a.bits_ | b.bits_); }
  friend ECSM_INLINE MaskOf operator^(MaskOf a, MaskOf b) { return MaskOf(a.bits_ ^ b.bits_); }

  ECSM_INLINE Word bits() const { return bits_; }

 private:
  ECSM_INLINE explicit MaskOf(Word bits) : bits_(bits) {}

  Word bits_;
};

using Mask = MaskOf<uint64_t>;

// Makes a secret condition public. Every call says why that is safe.
ECSM_INLINE bool Declassify(Mask mask) {
  uint64_t bits = mask.bits();
  MarkPublic(&bits, sizeof bits);
  return bits != 0;
}

// For conditions that were public all along.
ECSM_INLINE bool IsSetVartime(Mask mask) { return mask.bits() != 0; }

// One step of a scan, in which at most one mask is set: takes `chunk` into `found` if this one is.
template <typename Chunk>
ECSM_INLINE void TakeIf(const Chunk& mask, const Chunk& chunk, Chunk& found) {
#if defined(ECSM_ARM64)
  asm("bit %0.16b, %1.16b, %2.16b" : "+w"(found) : "w"(chunk), "w"(mask));
#else
  found |= chunk & mask;
#endif
}

// `a` where the mask is set, else `b`. With a vector mask, T must consist of such vectors.
template <typename Word, typename T>
ECSM_INLINE T Select(MaskOf<Word> mask, const T& a, const T& b) {
  using Chunk = std::conditional_t<std::is_integral_v<Word> && alignof(T) >= 16, Vector128, Word>;
  static_assert(std::is_trivially_copy_constructible_v<T> && sizeof(T) % sizeof(Chunk) == 0);
  T chosen;
  ECSM_UNROLL
  for (size_t i = 0; i < sizeof(T) / sizeof(Chunk); ++i) {  // NOLINT(bugprone-sizeof-expression)
    const Chunk other = LoadChunk<Chunk>(b, i);
    StoreChunk<Chunk>(chosen, i, other ^ ((LoadChunk<Chunk>(a, i) ^ other) & mask.bits()));
  }
  return chosen;
}

}  // namespace ecsm::inline ECSM_TARGET
