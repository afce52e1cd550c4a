// The waiting work, and whose turn it is.
//
// Jobs that could run together share a queue, whatever connection or key they came from. Queues
// take turns by the worker time that each has had (start-time fair queuing), so a flood of one kind
// of work cannot hold up another.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "scheduler/job.h"

namespace ecsm::server {

// Not thread-safe. Admission bounds its size.
class Backlog {
 public:
  // First in, first out.
  class Queue {
   public:
    int size() const { return size_; }
    bool holds_tasks() const { return holds_tasks_; }
    const Job& first_job() const { return static_cast<const Job&>(*head_); }

   private:
    friend class Backlog;
    Work* head_ = nullptr;
    Work* tail_ = nullptr;
    int size_ = 0;
    bool holds_tasks_ = false;
    Priority priority_ = Priority::kInteractive;
    Nanos served_{0};
  };

  void Push(Job& job);
  void Push(Task& task, Priority priority);

  int size() const { return size_; }

  // The queue whose turn it is. The backlog must not be empty.
  Queue& Next();
  Work& Pop(Queue& queue);
  // Counts worker time against a queue.
  void Charge(Queue& queue, Nanos time);

  // Waiting bulk work gets a turn after this much interactive work.
  static constexpr Nanos kBulkPatience = std::chrono::milliseconds(3);

 private:
  struct Class {
    std::vector<Queue*> waiting;  // Those that are not empty.
    Nanos virtual_time{0};        // What the queue served last had had before its turn.
    Queue tasks;
  };

  Class& ClassOf(Priority priority) { return classes_[static_cast<size_t>(priority)]; }
  void Append(Queue& queue, Work& work, Priority priority);

  absl::node_hash_map<uint64_t, Queue> job_queues_;  // One for each kind ever seen: a few thousand.
  std::array<Class, 2> classes_;
  Nanos bulk_passed_over_{0};
  int size_ = 0;
};

}  // namespace ecsm::server
