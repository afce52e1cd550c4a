// The waiting work, and whose turn it is.
//
// Shares take turns by the worker time that each has had, over its weight: start-time fair queuing
// (Goyal, Vin and Cheng, 1996). One that has asked for little is therefore next whenever it asks.
// A share's own turns go to its interactive work first, and to its kinds of work by the same rule.
// Room that is left in a turn is filled with other shares' jobs of that kind, at their expense.
#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "scheduler/job.h"
#include "scheduler/work_kind.h"
#include "scheduler/work_list.h"

namespace ecsm::server {

// Not thread-safe. It keeps nothing for a share that has no work waiting or running, so admission
// bounds its size.
class Backlog {
  struct Queue;

 public:
  // Work of one share and one kind, made ready outside the lock.
  struct Delivery {
    const Share* share;
    WorkKind kind;
    WorkList work;
    int grain = 1;  // How much work of this kind is worth a worker of its own.
  };

  // What the next turn begins with.
  struct Head {
    Work& first;
    WorkKind kind;
    int gathered;  // Of this kind, over all shares.
    int grain;
  };

  // One share's part of a turn.
  struct Portion {
    Queue* queue;
    TimeAccount* account;
    WorkList work;
    Nanos estimate;  // Charged as the turn begins, so that other workers need not wait to know.
    Nanos cost{0};   // What it really took.
  };
  using Turn = std::vector<Portion>;

  void Push(const Delivery& delivery);

  bool empty() const { return demand_ == 0; }
  // How many workers the waiting work is worth.
  int demand() const { return demand_; }
  // Whether any of the share's work is waiting or running.
  bool Knows(const Share& share) const { return claimants_.contains(share.account.get()); }

  // The backlog must not be empty.
  Head Next();
  // After Next: moves up to `most` jobs or one task into `turn`, expecting each to take `each`.
  void Take(int most, Nanos each, Turn& turn);
  // Corrects the estimates of a turn that has ended, and empties it.
  void Settle(Turn& turn);

  // A share's waiting bulk work gets a turn after this much of its interactive work.
  static constexpr Nanos kLongestBulkWait = std::chrono::milliseconds(3);
  // Hashing this much takes a good part of a slice, so only a single job may bring more to a turn.
  static constexpr size_t kBytesToATurn = 128 << 10;

 private:
  struct Claimant;
  using Line = std::multimap<double, Claimant*>;  // By TimeAccount::served, then by arrival.

  // All the waiting work of one kind.
  struct Gathering {
    std::list<Queue*> queues;  // Those that are not empty, in the order in which they fill turns.
    int size = 0;
    int grain = 1;

    int demand() const { return (size + grain - 1) / grain; }
  };

  // One share's work of one kind.
  struct Queue {
    Claimant& claimant;
    WorkKind kind;
    Gathering& gathering;
    std::list<Queue*>::iterator place{};  // In the gathering, unless it is empty.
    WorkList work{};
    Nanos served{0};
    int running = 0;  // Portions.
  };

  // A share that has work waiting or running.
  struct Claimant {
    struct Level {
      int waiting = 0;
      Nanos virtual_time{0};  // What the queue served last had had before its turn.
    };

    Level& LevelOf(Priority priority) { return levels[static_cast<size_t>(priority)]; }
    bool waits() const { return levels[0].waiting + levels[1].waiting > 0; }

    std::shared_ptr<TimeAccount> account;
    Line::iterator place;  // In line_, while it waits.
    std::list<Queue> queues;
    std::array<Level, 2> levels;
    Nanos bulk_passed_over{0};
    int running = 0;  // Portions.
  };

  Queue& QueueOf(Claimant& claimant, WorkKind kind);
  void TakeFrom(Queue& queue, const WorkList& work, Nanos each, Turn& turn);
  void Resize(Gathering& gathering, int change, int grain);
  void Charge(Queue& queue, Nanos time);
  void Advance(Claimant& claimant, Nanos time);

  absl::node_hash_map<uint64_t, Gathering> gatherings_;  // For each kind ever seen.
  absl::node_hash_map<const TimeAccount*, Claimant> claimants_;
  Line line_;                // The claimants that wait.
  double virtual_time_ = 0;  // What the share served last had had before its turn.
  Queue* next_ = nullptr;
  int demand_ = 0;
};

}  // namespace ecsm::server
