// The thread that checks tokens which have not been seen before. Anyone can give it work, so the
// callers' addresses take turns, and it rests after work that admitted nobody.
#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "absl/status/status.h"

namespace ecsm::server {

// Safe to share between threads. Every check must have finished before it is destroyed.
class CheckQueue {
 public:
  static constexpr size_t kMaxWaiting = 1024;

  class Check {
   public:
    virtual ~Check() = default;

    // Whether to run it now. Asked often, under the queue's lock.
    virtual bool IsReady(std::chrono::steady_clock::time_point now) const = 0;
    // Nothing, if it must wait and run again.
    virtual std::optional<absl::Status> Run() = 0;
    // Exactly once, on any thread.
    virtual void Finish(const absl::Status& outcome) = 0;
  };

  CheckQueue();

  // If it is full, the newest check of the address with the most gets RESOURCE_EXHAUSTED.
  void Add(std::string_view peer, std::unique_ptr<Check> check);

 private:
  void AddFor(const std::string& address, std::unique_ptr<Check> check);
  void Work(const std::stop_token& stop);
  // Needs mu_. The first that is ready of the next address after `address`, which it moves on.
  std::unique_ptr<Check> TakeReady(std::string& address);

  std::mutex mu_;
  std::condition_variable_any added_;
  // Guarded by mu_. No list is empty.
  std::map<std::string, std::list<std::unique_ptr<Check>>> by_address_;
  size_t waiting_ = 0;  // Guarded by mu_.
  std::jthread thread_;
};

}  // namespace ecsm::server
