// One bounded resource, such as bytes in the queue, shared among identities without a lock.
//
// Nothing that was taken can be taken back, so fairness comes from who is refused as the pool
// fills:
//
//   up to `open`     nobody
//   up to `shared`   those who would hold more than their share of `open`
//   up to `limit`    also those who would hold more than a quarter of what is still free
//
// Shares go by weight among those who hold something. A flood is refused until the pool is back
// below `open`, while others rise to their shares. The last band is for newcomers.
#pragma once

#include <atomic>
#include <cstdint>

namespace ecsm::server {

inline constexpr int kMaxWeight = 1000;

// What one identity has of one pool.
class Holding {
 public:
  int64_t amount() const { return AmountOf(word_.load(std::memory_order_relaxed)); }

 private:
  friend class Pool;
  static constexpr int64_t kUnit = 1024;
  static_assert(kMaxWeight < kUnit);
  static int64_t AmountOf(int64_t word) { return word / kUnit; }
  static int64_t WeightOf(int64_t word) { return word % kUnit; }

  // The amount times kUnit, plus the weight that the pool has counted for this holder.
  std::atomic<int64_t> word_{0};
};

// The answer to a request for some of a pool.
enum class Fit : uint8_t { kFits, kOverShare, kFull };

class alignas(64) Pool {
 public:
  struct Bands {
    int64_t open_to_bulk = 0;
    int64_t open = 0;
    int64_t shared = 0;
    int64_t limit = 0;  // At most 2^41.
  };

  explicit Pool(Bands bands) : bands_(bands) {}

  // An empty pool takes anything, so that no valid request is refused for ever.
  // `weight` is from 1 to kMaxWeight.
  [[nodiscard]] Fit Take(Holding& holding, int weight, int64_t amount, bool bulk);
  void Give(Holding& holding, int64_t amount);

  int64_t used() const { return used_.load(std::memory_order_relaxed); }

 private:
  Fit Judge(int64_t used, const Holding& holding, int weight, int64_t amount, bool bulk) const;
  void CountWeight(Holding& holding, int64_t word, int64_t weight);

  const Bands bands_;
  // Apart from bands_, which every core can then keep in its cache.
  alignas(64) std::atomic<int64_t> used_{0};
  std::atomic<int64_t> weights_{0};  // Of all who hold something.
};

}  // namespace ecsm::server
