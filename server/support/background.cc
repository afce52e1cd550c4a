#include "support/background.h"

#include <utility>

namespace ecsm::server {

TaskQueue::TaskQueue(int threads, size_t max_waiting) : max_waiting_(max_waiting) {
  for (int i = 0; i < threads; ++i) threads_.emplace_back([this] { Work(); });
}

TaskQueue::~TaskQueue() {
  {
    const std::lock_guard lock(mu_);
    stopping_ = true;
  }
  posted_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

bool TaskQueue::Post(std::function<void()> task) {
  const std::lock_guard lock(mu_);
  if (waiting_.size() >= max_waiting_) return false;
  waiting_.push_back(std::move(task));
  posted_.notify_one();
  return true;
}

void TaskQueue::Work() {
  while (true) {
    std::function<void()> task;
    {
      std::unique_lock lock(mu_);
      posted_.wait(lock, [this] { return !waiting_.empty() || stopping_; });
      if (waiting_.empty()) return;
      task = std::move(waiting_.front());
      waiting_.pop_front();
    }
    task();
  }
}

Repeater::Repeater(absl::Duration pause, std::function<void()> task)
    : thread_([this, pause, task = std::move(task)] {
        while (!stop_.WaitForNotificationWithTimeout(pause)) task();
      }) {}

Repeater::~Repeater() {
  stop_.Notify();
  thread_.join();
}

}  // namespace ecsm::server
