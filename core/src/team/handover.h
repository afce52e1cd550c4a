// A sequence of public values that one share makes and a later one uses.
#pragma once

#include <algorithm>
#include <atomic>

#include "ct/target.h"
#include "team/team_calls.h"

namespace ecsm::inline ECSM_TARGET {

template <typename T, int kCapacity>
class Handover {
 public:
  // For the producer: value `index` of `count`, in order.
  //
  // A store to the counter stalls the producer until it has the cache line back from the consumer.
  // So it is stored after every value only at the start and the end, when the consumer's wait
  // counts.
  ECSM_INLINE void Put(int index, int count, const T& value) {
    slots_[index].value = value;
    if (index + kAhead < count) Prefetch<true>(slots_[index + kAhead]);
    const int done = index + 1;
    if (done + 1 == next_store_) __builtin_prefetch(&published_, 1);
    if (done < next_store_) return;
    published_.store(done, std::memory_order_release);
    next_store_ = done + std::clamp(std::min(done, (count - done) / 6), 1, 8);
  }

  // For the consumer, in order.
  ECSM_INLINE const T& Get(int index, const Team& team) {
    if (index >= seen_) seen_ = Await(team, published_, index + 1);
    if (index + 1 < seen_) Prefetch<false>(slots_[index + 1]);
    return slots_[index].value;
  }

 private:
  struct alignas(64) Slot {
    T value;
  };
  static constexpr int kAhead = 2;

  template <bool kForWriting>
  static ECSM_INLINE void Prefetch(const Slot& slot) {
    for (size_t offset = 0; offset < sizeof slot; offset += 64) {
      __builtin_prefetch(reinterpret_cast<const char*>(&slot) + offset, kForWriting);
    }
  }

  Slot slots_[kCapacity];
  alignas(128) std::atomic<int> published_ = 0;
  alignas(128) int next_store_ = 1;  // The producer's own.
  alignas(128) int seen_ = 0;        // The consumer's own.
};

}  // namespace ecsm::inline ECSM_TARGET
