// A fixed-base sum for one request, in which each row is scanned during an addition.
//
// The products use the processor's integer units and the scan uses its vector ones. It overlaps
// only instructions that stand close together, so the scan goes in pieces between the products.
#pragma once

#include <algorithm>
#include <array>

#include "ct/scan.h"
#include "curve/coordinates.h"

namespace ecsm::inline ECSM_TARGET {

// Lookup, a quarter of the table at each call.
template <typename T, size_t kEntries>
class PiecewiseLookup {
  using Chunk = ScanVectorFor<T>;
  static constexpr int kChunks = sizeof(T) / sizeof(Chunk);
  static_assert(sizeof(T) % sizeof(Chunk) == 0 && kEntries % 4 == 0);

 public:
  ECSM_INLINE PiecewiseLookup(const std::array<T, kEntries>& table, uint64_t index)
      : next_(table.data()), distance_(Chunk{} + index) {}

  ECSM_INLINE void operator()() {
    ECSM_UNROLL
    for (size_t j = 0; j < kEntries / 4; ++j, ++next_) {
      const Chunk mask = MaskOf<Chunk>::Equal(distance_, Chunk{}).bits();
      distance_ = Opaque(distance_ - 1);
      ECSM_UNROLL
      for (int i = 0; i < kChunks; ++i) {
        TakeIf(mask, LoadChunk<Chunk>(*next_, i), sum_[i]);
        sum_[i] = Opaque(sum_[i]);
      }
    }
#if defined(__AVX2__)
    // Keeps the compiler from moving the pieces together again.
    ECSM_UNROLL
    for (int i = 0; i < kChunks; ++i) asm volatile("" : : "v"(sum_[i]));
#endif
  }

  // In: four calls have been made.
  ECSM_INLINE void CopyTo(T& found) const {
    ECSM_UNROLL
    for (int i = 0; i < kChunks; ++i) StoreChunk(found, i, sum_[i]);
    asm("" : "+m"(found));  // Loading its words is quicker than extracting them.
  }

 private:
  const T* next_;
  Chunk distance_;
  Chunk sum_[kChunks] = {};
};

// Whether G has a form Running, for sums without doublings, whose addition takes other work.
template <typename G>
concept OverlapsScans = G::F::Lanes::kCount == 1 && requires { typename G::Running; };

// The sum over rows [first, last) of the entry that digit_of(row) chooses. With `may_wrap`, the
// last addition is a complete one; the caller shows that no other meets equal or opposite points.
template <OverlapsScans G, typename Row, typename Function>
ECSM_NOINLINE typename G::Complete SumBesideScans(const Row* rows, int first, int last,
                                                  bool may_wrap, const Function& digit_of) {
  const auto term = [&](int i) ECSM_NOINLINE {
    const auto digit = digit_of(i);
    typename G::Affine entry = rows[i].Get(digit.index);
    G::NegateIf(digit.negative, entry);
    return entry;
  };
  typename G::Running sum = G::StartRunning(term(first));
  typename G::Affine addend = term(std::min(first + 1, last - 1));
  const int end = may_wrap && !kAlwaysComplete<G> ? last - 1 : last;
  for (int i = first + 1; i < end; ++i) {
    const int next = std::min(i + 1, last - 1);
    const auto digit = digit_of(next);
    PiecewiseLookup scan(rows[next].entries(), digit.index);
    G::AddBeside(sum, addend, scan);
    scan.CopyTo(addend);
    G::NegateIf(digit.negative, addend);
  }
  typename G::Complete total = G::ToComplete(sum);
  if (end < last) G::Add(total, G::ToComplete(addend));
  return total;
}

}  // namespace ecsm::inline ECSM_TARGET
