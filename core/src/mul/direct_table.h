// The rows of fixed_base.h for public scalars in lanes. Each lane loads its own entry of its own
// table, so a row can be wide, and the lanes can belong to different keys.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "ct/transpose.h"
#include "curve/coordinates.h"
#include "field/batch_invert.h"
#include "mul/window.h"

namespace ecsm::inline ECSM_TARGET {

// The layout of such tables for one width of digit. An entry is one lane of each word of an Affine.
template <typename G>
class DirectTable {
  using Affine = typename G::Affine;
  using Lanes = typename G::F::Lanes;
  using Word = typename Lanes::Word;
  using Cell = typename Lanes::Cell;
  static constexpr int kBits = ScalarIn<G>::kBits;
  static constexpr int kCells = sizeof(Affine) / sizeof(Word);
  static constexpr int kChunk = 32;  // How many entries share an inversion as they are made.

 public:
  using OnePerLane = std::array<const void*, Lanes::kCount>;

  // In: at least 6.
  explicit constexpr DirectTable(int width) : width_(width) {}

  constexpr int rows() const { return (kBits + width_ - 1) / width_; }
  // An entry is loaded in whole words, so the last one needs some room after it.
  constexpr size_t bytes() const { return Offset(rows(), 0) * sizeof(Cell) + sizeof(Word); }

  // Row i gets the odd multiples of 2^(i width) p. In: the same p in every lane.
  ECSM_NOINLINE void Fill(const Affine& p, void* table) const {
    const Word numbers = Lanes::Gather([](int lane) { return lane; });
    typename G::Fast power = G::Lift(p);
    for (int first = 0; first < rows(); first += Lanes::kCount) {
      typename G::Fast powers = power;
      for (uint64_t lane = 0; lane < Lanes::kCount; ++lane) {
        powers = Select(Lanes::Mask::Equal(numbers, Word{} + lane), power, powers);
        G::Double(power, width_);
      }
      FillRows(first, powers, static_cast<Cell*>(table));
    }
  }

  // The addend of this row for k times each lane's point. Rows are best taken in rising order.
  ECSM_NOINLINE SignedPoint<G> TermVartime(const OnePerLane& tables, const ScalarIn<G>& k,
                                           int row) const {
    if (row + 1 < rows()) {  // Most entries are far from the first cache.
      const Word next = DigitOf(k, row + 1).index;
      ECSM_UNROLL
      for (int lane = 0; lane < Lanes::kCount; ++lane) {
        const Cell* const entry = Entry(tables, row + 1, next, lane);
        __builtin_prefetch(entry);
        __builtin_prefetch(entry + kCells - 1);
      }
    }
    const Digit<Lanes> digit = DigitOf(k, row);
    return {LoadVartime(tables, row, digit.index), digit.negative};
  }

  // Entry `index` of a row, in each lane.
  ECSM_INLINE Affine LoadVartime(const OnePerLane& tables, int row, const Word& index) const {
    const Cell* entries[Lanes::kCount];
    ECSM_UNROLL
    for (int lane = 0; lane < Lanes::kCount; ++lane)
      entries[lane] = Entry(tables, row, index, lane);
    constexpr int kPerWord = sizeof(Word) / sizeof(Cell);
    constexpr int kPerLane = kPerWord / Lanes::kCount;
    Affine point;
    Unroll<(kCells + kPerWord - 1) / kPerWord>([&](auto part) ECSM_INLINE_LAMBDA {
      Word words[Lanes::kCount];
      ECSM_UNROLL
      for (int lane = 0; lane < Lanes::kCount; ++lane) {
        words[lane] = LoadChunk<Word>(*entries[lane], part);
      }
      Transpose(words);
      constexpr int kUsed = std::min(kPerWord, kCells - part * kPerWord);
      ECSM_UNROLL
      for (int i = 0; i < kUsed; ++i) {
        const Word cell = words[i / kPerLane] >> (i % kPerLane * 8 * sizeof(Cell));
        StoreChunk<Word>(point, part * kPerWord + i, cell & static_cast<Cell>(~Cell{0}));
      }
    });
    return point;
  }

 private:
  ECSM_INLINE constexpr size_t Offset(int row, size_t index) const {
    return ((static_cast<size_t>(row) << (width_ - 1)) + index) * kCells;
  }

  ECSM_INLINE const Cell* Entry(const OnePerLane& tables, int row, const Word& index,
                                int lane) const {
    return static_cast<const Cell*>(tables[lane]) + Offset(row, Lanes::Get(index, lane));
  }

  ECSM_INLINE Digit<Lanes> DigitOf(const ScalarIn<G>& k, int row) const {
    return k.At(row * width_, std::min(width_, kBits - row * width_));
  }

  // A row to a lane. No odd multiple of a point meets its double before the order wraps.
  ECSM_NOINLINE void FillRows(int first, typename G::Fast multiple, Cell* table) const {
    typename G::Fast step = multiple;
    G::Double(step, 1);
    for (int start = 0; start < 1 << (width_ - 1); start += kChunk) {
      std::array<typename G::Fast, kChunk> multiples;
      for (auto& each : multiples) {
        each = multiple;
        G::Add(multiple, step);
      }
      std::array<typename G::F, kChunk> inverses;
      InvertAll(std::span<typename G::F>(inverses), [&](size_t j) { return multiples[j].z; });
      for (int j = 0; j < kChunk; ++j) {
        const Affine point = G::ToAffine(multiples[j], inverses[j]);
        for (int lane = 0; lane < std::min(Lanes::kCount, rows() - first); ++lane) {
          Cell* const entry = table + Offset(first + lane, start + j);
          for (int i = 0; i < kCells; ++i) {
            entry[i] = static_cast<Cell>(LoadChunk<uint64_t>(point, i * Lanes::kCount + lane));
          }
        }
      }
    }
  }

  int width_;
};

}  // namespace ecsm::inline ECSM_TARGET
