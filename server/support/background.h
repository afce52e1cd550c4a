// Threads for work that may block, so that neither the workers nor the RPC threads ever do.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/synchronization/notification.h"
#include "absl/time/time.h"

namespace ecsm::server {

// Runs tasks in the order of their arrival. The destructor waits for all of them.
class TaskQueue {
 public:
  TaskQueue(int threads, size_t max_waiting);
  ~TaskQueue();

  // False if the queue is full; the task is then dropped.
  [[nodiscard]] bool Post(std::function<void()> task);

 private:
  void Work();

  const size_t max_waiting_;
  std::mutex mu_;
  std::condition_variable posted_;
  std::deque<std::function<void()>> waiting_;  // Guarded by mu_.
  bool stopping_ = false;                      // Guarded by mu_.
  std::vector<std::thread> threads_;
};

// Runs a task again and again, with a pause before each run, until it is destroyed.
class Repeater {
 public:
  Repeater(absl::Duration pause, std::function<void()> task);
  ~Repeater();

 private:
  absl::Notification stop_;
  std::thread thread_;
};

}  // namespace ecsm::server
