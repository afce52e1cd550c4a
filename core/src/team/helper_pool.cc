#include "ecsm/helper_pool.h"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace ecsm {

class HelperPool::Thread final : public Helper {
 public:
  explicit Thread(std::chrono::microseconds spin) : spin_(spin), thread_([this] { Serve(); }) {}

  ~Thread() override {
    stopping_ = true;
    Notify();
    thread_.join();
  }

 private:
  using Clock = std::chrono::steady_clock;

  void Wake() override {
    if (asleep_) Notify();
  }

  void Notify() {
    const std::lock_guard lock(mutex_);
    awake_.notify_one();
  }

  void Serve() {
    const auto wanted = [this] { return HasOffer() || stopping_; };
    while (!stopping_) {
      const Clock::time_point deadline = Clock::now() + spin_;
      while (!wanted() && Clock::now() < deadline) RelaxCpu();
      if (!wanted()) {
        std::unique_lock lock(mutex_);
        asleep_ = true;
        // Once, not until wanted: even a withdrawn offer is reason to stay awake for the next.
        if (!wanted()) awake_.wait(lock);
        asleep_ = false;
      }
      RunOffer();
    }
  }

  const std::chrono::microseconds spin_;
  std::atomic<bool> asleep_ = false;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::condition_variable awake_;
  std::thread thread_;  // Last, so that it starts with everything else in place.
};

HelperPool::HelperPool(int threads, std::chrono::microseconds spin) {
  for (int i = 0; i < threads; ++i) {
    helpers_.push_back(threads_.emplace_back(std::make_unique<Thread>(spin)).get());
  }
}

HelperPool::~HelperPool() = default;

}  // namespace ecsm
