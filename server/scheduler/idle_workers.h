// The workers that are neither working nor lent, and which of them to call on next.
#pragma once

#include <vector>

#include "absl/container/inlined_vector.h"
#include "scheduler/worker.h"

namespace ecsm::server {

using WorkerList = absl::InlinedVector<Worker*, kMaxThreads>;

// Not thread-safe.
class IdleWorkers {
 public:
  int size() const { return static_cast<int>(seats_.size()); }
  // How many would see an offer without a further wake-up. Counts no more than a team can use.
  int awake() const;

  void Add(Worker& worker);
  void Remove(Worker& worker);

  // Up to `count`, those that are awake first. GiveBack takes them back, and empties the list.
  WorkerList Borrow(int count);
  void GiveBack(WorkerList& borrowed);

  // Whom to rouse so that `wanted` are on their way. That is slow, and left to the caller.
  WorkerList Call(int wanted);

 private:
  struct Seat {
    Worker* worker;
    bool polls;
    bool called = false;

    bool awake() const { return polls || called; }
  };

  std::vector<Seat> seats_;  // The last is taken first: those that poll, then the warmest.
  int called_ = 0;
};

}  // namespace ecsm::server
