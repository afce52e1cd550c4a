// Robert's four ways to tell the addition thread how many points the producer has made.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "common/crew.h"

namespace ecsm::studies::robert {

enum class Handover : uint8_t {
  kMutex,      // The consumer polls a count that a mutex guards.
  kCondition,  // It sleeps on a condition variable: the paper's signals.
  kBusyWait,   // It spins on an atomic count.
  // It waits once, for a first batch, and trusts the producer to stay ahead. The paper checks that
  // with a plain shared variable, which is a data race; here the count is atomic.
  kHeadStart,
};

class Channel {
 public:
  // Before either thread starts.
  void Reset(Handover handover, int total, int head_start) {
    handover_ = handover;
    total_ = total;
    head_start_ = std::clamp(head_start, 1, total);
    count_ = 0;
    guarded_count_ = 0;
  }

  // For the producer, after each point.
  void Publish(int count) {
    const bool locks = handover_ == Handover::kMutex || handover_ == Handover::kCondition;
    if (count % (locks ? kLockedBatch : kAtomicBatch) != 0 && count < total_) return;
    if (!locks) return count_.store(count, std::memory_order_release);
    {
      const std::lock_guard lock(mutex_);
      guarded_count_ = count;
    }
    if (handover_ == Handover::kCondition) grown_.notify_one();
  }

  // For the consumer, which needs `wanted` points and has seen `seen`. Returns how many there are,
  // which falls short only if it has used up its head start.
  int Obtain(int wanted, int seen, const Crew& crew) {
    if (handover_ == Handover::kBusyWait) return crew.Await(count_, wanted);
    if (handover_ == Handover::kHeadStart) {
      return crew.Await(count_, seen == 0 ? head_start_ : 0);
    }
    std::unique_lock lock(mutex_);
    if (handover_ == Handover::kCondition)
      grown_.wait(lock, [&] { return guarded_count_ >= wanted; });
    while (guarded_count_ < wanted) {
      lock.unlock();
      for (int i = 0; i < kPausesBetweenPolls; ++i) RelaxCpu();
      lock.lock();
    }
    return guarded_count_;
  }

 private:
  static constexpr int kLockedBatch = 16;
  static constexpr int kAtomicBatch = 4;
  static constexpr int kPausesBetweenPolls = 16;  // So that the producer seldom finds it locked.

  Handover handover_{};
  int total_ = 0;
  int head_start_ = 0;
  alignas(128) std::atomic<int> count_ = 0;
  alignas(128) std::mutex mutex_;
  std::condition_variable grown_;
  int guarded_count_ = 0;
};

}  // namespace ecsm::studies::robert
