#include "access/check_queue.h"

#include <pthread.h>

#include <algorithm>
#include <ctime>

#include "support/refusal.h"

namespace ecsm::server {
namespace {

using std::chrono::steady_clock;

// Checks that admit nobody get one part in this many of a CPU, beyond a first burst.
constexpr int kTimePerWaste = 10;
constexpr std::chrono::milliseconds kRestBurst{100};
// How often checks that wait are asked whether they are ready.
constexpr std::chrono::milliseconds kReadinessInterval{10};

std::chrono::nanoseconds CpuTimeOfThisThread() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

}  // namespace

CheckQueue::CheckQueue() : thread_([this](const std::stop_token& stop) { Work(stop); }) {}

void CheckQueue::Add(std::string_view peer, std::unique_ptr<Check> check) {
  AddFor(std::string(peer.substr(0, peer.rfind(':'))), std::move(check));  // Without its port.
  added_.notify_one();
}

void CheckQueue::AddFor(const std::string& address, std::unique_ptr<Check> check) {
  {
    const std::lock_guard lock(mu_);
    by_address_[address].push_back(std::move(check));
    if (++waiting_ <= kMaxWaiting) return;
    const auto heaviest =
        std::ranges::max_element(by_address_, {}, [](const auto& of) { return of.second.size(); });
    check = std::move(heaviest->second.back());
    heaviest->second.pop_back();
    if (heaviest->second.empty()) by_address_.erase(heaviest);
    --waiting_;
  }
  check->Finish(WithRetryAfter(
      absl::ResourceExhaustedError("too many new tokens wait to be checked, and this address has "
                                   "the most of them; nothing was done, so retry later"),
      std::chrono::milliseconds(500)));
}

std::unique_ptr<CheckQueue::Check> CheckQueue::TakeReady(std::string& address) {
  const steady_clock::time_point now = steady_clock::now();
  auto turn = by_address_.upper_bound(address);
  for (size_t tried = 0; tried < by_address_.size(); ++tried, ++turn) {
    if (turn == by_address_.end()) turn = by_address_.begin();
    auto& checks = turn->second;
    const auto ready = std::ranges::find_if(checks, [now](auto& one) { return one->IsReady(now); });
    if (ready == checks.end()) continue;
    std::unique_ptr<Check> check = std::move(*ready);
    address = turn->first;
    checks.erase(ready);
    if (checks.empty()) by_address_.erase(turn);
    --waiting_;
    return check;
  }
  return nullptr;
}

void CheckQueue::Work(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "ecsm-tokens");
  std::string address;
  steady_clock::time_point rested_at;  // When the waste so far will have been made up for.
  while (true) {
    const std::chrono::nanoseconds before = CpuTimeOfThisThread();
    std::unique_lock lock(mu_);
    if (!added_.wait(lock, stop, [this] { return waiting_ > 0; })) return;
    std::unique_ptr<Check> check = TakeReady(address);
    if (!check) {
      added_.wait_for(lock, kReadinessInterval);
      continue;
    }
    lock.unlock();
    const std::optional<absl::Status> outcome = check->Run();
    outcome ? check->Finish(*outcome) : AddFor(address, std::move(check));
    if (outcome && outcome->ok()) continue;
    rested_at =
        std::max(rested_at, steady_clock::now()) + kTimePerWaste * (CpuTimeOfThisThread() - before);
    std::this_thread::sleep_until(rested_at - kRestBurst);
  }
}

}  // namespace ecsm::server
