#include "ecsm/team.h"

#include <algorithm>
#include <bit>
#include <thread>

#include "team/team_calls.h"

namespace ecsm {
namespace {

using Clock = std::chrono::steady_clock;

template <typename Done>
void SpinThenSleep(std::chrono::microseconds spin, const Done& done) {
  constexpr int kLooksPerClockRead = 32;
  constexpr std::chrono::microseconds kSleep{20};
  // Past this, the other thread may be waiting for this very processor.
  constexpr std::chrono::microseconds kPatience{30};
  for (Clock::time_point start;;) {
    for (int i = 0; i < kLooksPerClockRead; ++i) {
      if (done()) return;
      RelaxCpu();
    }
    const Clock::time_point now = Clock::now();
    if (start == Clock::time_point()) start = now;
    if (now - start >= spin) break;
    if (now - start >= kPatience) std::this_thread::yield();
  }
  while (!done()) std::this_thread::sleep_for(kSleep);
}

}  // namespace

bool Helper::RunOffer() {
  State offered = State::kOffered;
  if (!state_.compare_exchange_strong(offered, State::kRunning)) return false;
  function_.call(function_.context, share_);
  state_.store(State::kIdle, std::memory_order_release);
  return true;
}

int Team::threads_used() const { return 1 + std::popcount(helped_); }

int Team::Await(const std::atomic<int>& counter, int target) const {
  int value = 0;
  SpinThenSleep(options_.spin, [&] {
    value = counter.load(std::memory_order_acquire);
    return value >= target;
  });
  if (options_.model == nullptr) return value;
  // Holding the last value back shows when the share needs it.
  if (value > target) return value - 1;
  options_.model->last_wait = Clock::now();
  return value;
}

void Team::RunShares(ShareFunction function) {
  if (options_.model != nullptr) return ModelShares(function);

  for (int share = 1; share < size(); ++share) {
    Helper& helper = *helpers_[share - 1];
    helper.function_ = function;
    helper.share_ = share;
    helper.state_.store(Helper::State::kOffered);
    helper.Wake();
  }
  function.call(function.context, 0);

  for (int share = 1; share < size(); ++share) {
    auto offered = Helper::State::kOffered;
    if (!options_.wait_for_helpers &&
        helpers_[share - 1]->state_.compare_exchange_strong(offered, Helper::State::kIdle)) {
      function.call(function.context, share);
    } else {
      helped_ |= 1U << (share - 1);
    }
  }
  for (const Helper* helper : helpers_) {
    SpinThenSleep(options_.spin, [&] {
      return helper->state_.load(std::memory_order_acquire) == Helper::State::kIdle;
    });
  }
}

// What a consumer does with its last value cannot begin until the producers have ended.
void Team::ModelShares(ShareFunction function) {
  Model& model = *options_.model;
  Clock::duration longest_producer{};
  Clock::duration path{};
  for (int share = 0; share < size(); ++share) {
    model.last_wait.reset();
    const Clock::time_point start = Clock::now();
    function.call(function.context, share);
    const Clock::time_point end = Clock::now();
    model.saved += end - start;
    if (!model.last_wait) longest_producer = std::max(longest_producer, end - start);
    path = std::max({path, end - start, longest_producer + (end - model.last_wait.value_or(end))});
  }
  model.saved -= path;
}

int SizeOf(const Team& team) { return team.size(); }

int Await(const Team& team, const std::atomic<int>& counter, int target) {
  return team.Await(counter, target);
}

void RunShares(Team& team, void (*call)(const void* context, int share), const void* context) {
  team.Run([=](int share) { call(context, share); });
}

}  // namespace ecsm
