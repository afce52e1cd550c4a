// Reading and writing a table at a secret index, by touching every entry.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "ct/mask.h"

namespace ecsm::inline ECSM_TARGET {

// What a one-lane table of T is scanned with.
template <typename T>
using ScanVectorFor =
    std::conditional_t<(alignof(T) >= 64 && kRegisterBytes >= 64), Vector512, ScanVector>;

// table[index]. With a vector index, each lane reads its own lane of its own entry.
template <typename T, typename Word>
ECSM_INLINE T Lookup(std::span<const T> table, Word index) {
  using Chunk = std::conditional_t<std::is_integral_v<Word>, ScanVectorFor<T>, Word>;
  static_assert(sizeof(T) % sizeof(Chunk) == 0);
  constexpr int kChunks = sizeof(T) / sizeof(Chunk);
  // A pass gathers as much of an entry as stays in registers.
  constexpr int kPasses = (kChunks - 1) / (sizeof(Chunk) == 64 || kArm64 ? 24 : 10) + 1;
  constexpr int kPerPass = (kChunks + kPasses - 1) / kPasses;

  const Chunk wanted = Chunk{} + index;
  T found;
  Unroll<kPasses>([&](auto pass) ECSM_INLINE_LAMBDA {
    constexpr int kFirst = pass * kPerPass;
    constexpr int kCount = std::min(kPerPass, kChunks - kFirst);
    Chunk sum[kCount] = {};
    Chunk position{};
#pragma GCC unroll 2
    for (const T& entry : table) {
      const Chunk mask = MaskOf<Chunk>::Equal(position, wanted).bits();
      position += 1;
      ECSM_UNROLL
      for (int i = 0; i < kCount; ++i) TakeIf(mask, LoadChunk<Chunk>(entry, kFirst + i), sum[i]);
    }
    ECSM_UNROLL
    for (int i = 0; i < kCount; ++i) StoreChunk(found, kFirst + i, sum[i]);
  });
  return found;
}

// table[index] = value.
template <typename T>
ECSM_INLINE void Overwrite(std::span<T> table, uint64_t index, const T& value) {
  using Chunk = ScanVectorFor<T>;
  const Chunk wanted = Chunk{} + index;
  Chunk position{};
  for (T& entry : table) {
    const auto mask = MaskOf<Chunk>::Equal(position, wanted);
    position += 1;
    entry = Select(mask, value, entry);
  }
}

// A table whose entries are the same in every lane, so it stores one lane of each.
//
// Lanes supplies Cell, one lane of a word, and Pick, which chooses among kPickCount cells for each
// lane by a permutation within registers.
template <typename Lanes, typename T, int kEntries>
class SharedTable {
  using Word = typename Lanes::Word;
  using Cell = typename Lanes::Cell;
  static constexpr int kWords = sizeof(T) / sizeof(Word);
  static constexpr int kGroups = kEntries / Lanes::kPickCount;
  static_assert(kGroups * Lanes::kPickCount == kEntries);

 public:
  void Set(int index, const T& entry) {
    for (int i = 0; i < kWords; ++i) {
      columns_[i][index] = LoadChunk<Cell>(LoadChunk<Word>(entry, i), 0);
    }
  }

  ECSM_INLINE T Get(Word index) const {
    Word masks[kGroups];
    const Word group = index / Lanes::kPickCount;  // A shift: the divisor is a power of two.
    ECSM_UNROLL
    for (int g = 0; g < kGroups; ++g) {
      masks[g] = MaskOf<Word>::Equal(group, Word{} + static_cast<uint64_t>(g)).bits() & kCellBits;
    }
    T found;
    for (int i = 0; i < kWords; ++i) {
      Word sum{};
      ECSM_UNROLL
      for (int g = 0; g < kGroups; ++g) {
        sum |= Lanes::Pick(&columns_[i][g * Lanes::kPickCount], index) & masks[g];
      }
      StoreChunk(found, i, sum);
    }
    return found;
  }

 private:
  static constexpr uint64_t kCellBits = sizeof(Cell) == 4 ? 0xffffffff : ~uint64_t{0};

  alignas(64) Cell columns_[kWords][kEntries];
};

template <typename Lanes, typename T, int kEntries>
  requires(Lanes::kCount == 1)
class SharedTable<Lanes, T, kEntries> {
 public:
  void Set(int index, const T& entry) { entries_[index] = entry; }
  ECSM_INLINE T Get(uint64_t index) const { return Lookup<T>(entries_, index); }
  const std::array<T, kEntries>& entries() const { return entries_; }
  const T& GetVartime(uint64_t index) const { return entries_[index]; }

 private:
  alignas(64) std::array<T, kEntries> entries_;
};

}  // namespace ecsm::inline ECSM_TARGET
