// Lets several threads share one multiplication. The library starts no thread on its own: the
// caller lends it helpers, from a scheduler of its own or from a HelperPool.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <span>

namespace ecsm {

// One pause in a spin loop.
inline void RelaxCpu() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// A borrowed callable that computes the share of a given number.
struct ShareFunction {
  void (*call)(const void* context, int share);
  const void* context;
};

// The mailbox of a thread that can take a share. It serves one team at a time.
class Helper {
 public:
  Helper() = default;
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  virtual ~Helper() = default;

  // Cheap enough to spin on. Sequentially consistent, so a thread may announce that it is going to
  // sleep, check this, and rely on Wake seeing the announcement.
  bool HasOffer() const { return state_.load() == State::kOffered; }

  // For the helper's own thread: computes the share on offer. False if there is none, or no longer.
  bool RunOffer();

 protected:
  // Called on the requesting thread after each offer. It must bring the helper's thread to call
  // RunOffer, and should be cheap when that thread is awake.
  virtual void Wake() = 0;

 private:
  friend class Team;
  enum class State : uint8_t { kIdle, kOffered, kRunning };

  alignas(64) std::atomic<State> state_{State::kIdle};
  ShareFunction function_{};
  int share_ = 0;
};

// The calling thread and the helpers lent to it. A strategy makes one share for each of them.
class Team {
 public:
  // Stands for a machine with more cores: the caller computes every share, one after another.
  struct Model {
    // Their total time less the critical path, on which handing over is free.
    std::chrono::nanoseconds saved{};
    // When the running share asked for the last value of a counter, if it has.
    std::optional<std::chrono::steady_clock::time_point> last_wait;
  };

  struct Options {
    // False: the caller takes over the share of a helper that has not begun when its own is done.
    // True: every helper computes its share, however late.
    bool wait_for_helpers = false;
    // A thread that waits for another spins for this long at most, then sleeps between looks.
    std::chrono::microseconds spin{200};
    Model* model = nullptr;
  };

  // The calling thread alone.
  Team() = default;
  // At most kMaxThreads - 1 helpers. The span must outlive the team.
  Team(std::span<Helper* const> helpers, Options options) : helpers_(helpers), options_(options) {}

  int size() const { return static_cast<int>(helpers_.size()) + 1; }
  // How many threads have computed a share so far, the caller included.
  int threads_used() const;

  // Runs share(0) here and share(i) on helper i, and returns when all are done. A share may wait
  // only for shares of lower number; then no order of arrival can deadlock.
  template <typename Share>
  void Run(const Share& share) {
    RunShares(
        {[](const void* context, int i) { (*static_cast<const Share*>(context))(i); }, &share});
  }

  // Waits for the counter, with acquire ordering. Returns a value it has reached, from `target` up.
  int Await(const std::atomic<int>& counter, int target) const;

 private:
  void RunShares(ShareFunction function);
  void ModelShares(ShareFunction function);

  std::span<Helper* const> helpers_;
  Options options_;
  unsigned helped_ = 0;  // Bit i: helper i has computed a share.
};

}  // namespace ecsm
