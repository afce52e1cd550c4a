// Threads for work that blocks, which take turns among lines, so that a long one holds up no other.
#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "support/lock.h"

namespace ecsm::server {

// A line's tasks start in the order of their arrival. The destructor waits for all of them.
class FairQueue {
 public:
  static constexpr size_t kMaxInLine = 1024;
  // Once this many wait in all, a line takes only kAlwaysInLine.
  static constexpr size_t kCrowded = 4096;
  static constexpr size_t kAlwaysInLine = 8;

  explicit FairQueue(int threads);
  ~FairQueue();

  // False if the line is full; the task is then dropped.
  [[nodiscard]] bool Post(const std::string& line, std::function<void()> task);

 private:
  using Lines = std::map<std::string, std::deque<std::function<void()>>>;

  std::function<void()> Take();  // Empty once it has stopped.

  absl::Mutex mu_;
  absl::CondVar posted_;
  Lines lines_ ABSL_GUARDED_BY(mu_);  // None is empty.
  std::deque<Lines::iterator> turns_ ABSL_GUARDED_BY(mu_);
  size_t waiting_ ABSL_GUARDED_BY(mu_) = 0;
  bool stopping_ ABSL_GUARDED_BY(mu_) = false;
  std::vector<std::thread> threads_;
};

}  // namespace ecsm::server
