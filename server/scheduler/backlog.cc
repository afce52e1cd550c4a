// Fair queuing of jobs and tasks.
#include "scheduler/backlog.h"

#include <algorithm>

namespace ecsm::server {
namespace {

// Equal for jobs that may run together. Auto and throughput mode share a queue.
uint64_t QueueKey(const Job& job) {
  const Schedule& schedule = job.schedule;
  const CostClass cost_class = job.cost_class();
  uint64_t key = 0;
  for (const int part :
       {static_cast<int>(job.priority), static_cast<int>(cost_class.curve),
        static_cast<int>(cost_class.operation), static_cast<int>(cost_class.variant),
        schedule.mode == Mode::kLatency ? 1 : 0,
        schedule.strategy ? static_cast<int>(*schedule.strategy) : 0, schedule.threads}) {
    key = key << 8 | static_cast<uint64_t>(part);
  }
  return key;
}

}  // namespace

void Backlog::Push(Job& job) { Append(job_queues_[QueueKey(job)], job, job.priority); }

void Backlog::Push(Task& task, Priority priority) {
  Queue& queue = ClassOf(priority).tasks;
  queue.holds_tasks_ = true;
  Append(queue, task, priority);
}

void Backlog::Append(Queue& queue, Work& work, Priority priority) {
  work.next_ = nullptr;
  if (queue.size_ == 0) {
    Class& peers = ClassOf(priority);
    peers.waiting.push_back(&queue);
    queue.priority_ = priority;
    queue.served_ = std::max(queue.served_, peers.virtual_time);  // Idling earns no credit.
    queue.head_ = &work;
  } else {
    queue.tail_->next_ = &work;
  }
  queue.tail_ = &work;
  ++queue.size_;
  ++size_;
}

Backlog::Queue& Backlog::Next() {
  Class& interactive = ClassOf(Priority::kInteractive);
  Class& bulk = ClassOf(Priority::kBulk);
  const bool bulk_turn =
      interactive.waiting.empty() || (!bulk.waiting.empty() && bulk_passed_over_ >= kBulkPatience);
  Class& chosen = bulk_turn ? bulk : interactive;
  Queue& queue = **std::ranges::min_element(chosen.waiting, {}, &Queue::served_);
  chosen.virtual_time = queue.served_;
  return queue;
}

Work& Backlog::Pop(Queue& queue) {
  Work& work = *queue.head_;
  queue.head_ = work.next_;
  --size_;
  if (--queue.size_ == 0) std::erase(ClassOf(queue.priority_).waiting, &queue);
  return work;
}

void Backlog::Charge(Queue& queue, Nanos time) {
  queue.served_ += time;
  const bool passed_over =
      queue.priority_ == Priority::kInteractive && !ClassOf(Priority::kBulk).waiting.empty();
  bulk_passed_over_ = passed_over ? bulk_passed_over_ + time : Nanos(0);
}

}  // namespace ecsm::server
