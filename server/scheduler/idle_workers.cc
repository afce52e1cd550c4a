// A stack of idle workers.
#include "scheduler/idle_workers.h"

#include <algorithm>

namespace ecsm::server {

int IdleWorkers::awake() const {
  const auto nearest = seats_.end() - std::min(size(), kMaxThreads);
  return static_cast<int>(std::ranges::count_if(nearest, seats_.end(), &Seat::awake));
}

void IdleWorkers::Add(Worker& worker) {
  const auto place = worker.polls() ? seats_.end()
                                    : std::ranges::partition_point(
                                          seats_, [](const Seat& seat) { return !seat.polls; });
  seats_.insert(place, {&worker, worker.polls()});
}

void IdleWorkers::Remove(Worker& worker) {
  const auto seat = std::ranges::find(seats_.rbegin(), seats_.rend(), &worker, &Seat::worker);
  called_ -= seat->called ? 1 : 0;
  seats_.erase(std::next(seat).base());
}

WorkerList IdleWorkers::Borrow(int count) {
  WorkerList borrowed;
  while (std::ssize(borrowed) < count && !seats_.empty()) {
    const auto awake = std::ranges::find_if(seats_.rbegin(), seats_.rend(), &Seat::awake);
    Worker& worker = *(awake != seats_.rend() ? *awake : seats_.back()).worker;
    Remove(worker);
    worker.set_lent(true);
    borrowed.push_back(&worker);
  }
  return borrowed;
}

void IdleWorkers::GiveBack(WorkerList& borrowed) {
  for (Worker* worker : borrowed) {
    worker->set_lent(false);
    Add(*worker);
  }
  borrowed.clear();
}

WorkerList IdleWorkers::Call(int wanted) {
  WorkerList called;
  for (auto seat = seats_.rbegin(); called_ < std::min(wanted, size()); ++seat) {
    if (seat->called) continue;
    seat->called = true;
    ++called_;
    called.push_back(seat->worker);
  }
  return called;
}

}  // namespace ecsm::server
