#include "service/fair_queue.h"

#include <utility>

namespace ecsm::server {

FairQueue::FairQueue(int threads) {
  for (int i = 0; i < threads; ++i) {
    threads_.emplace_back([this] {
      while (const std::function<void()> task = Take()) task();
    });
  }
}

FairQueue::~FairQueue() {
  {
    const Lock lock(mu_);
    stopping_ = true;
    posted_.SignalAll();
  }
  for (std::thread& thread : threads_) thread.join();
}

bool FairQueue::Post(const std::string& line, std::function<void()> task) {
  const Lock lock(mu_);
  const auto [entry, is_new] = lines_.try_emplace(line);
  if (entry->second.size() >= (waiting_ < kCrowded ? kMaxInLine : kAlwaysInLine)) return false;
  entry->second.push_back(std::move(task));
  if (is_new) turns_.push_back(entry);
  ++waiting_;
  posted_.Signal();
  return true;
}

std::function<void()> FairQueue::Take() {
  const Lock lock(mu_);
  while (turns_.empty()) {
    if (stopping_) return nullptr;
    posted_.Wait(&mu_);
  }
  const Lines::iterator line = turns_.front();
  turns_.pop_front();
  std::function<void()> task = std::move(line->second.front());
  line->second.pop_front();
  --waiting_;
  if (line->second.empty()) {
    lines_.erase(line);
  } else {
    turns_.push_back(line);
  }
  return task;
}

}  // namespace ecsm::server
