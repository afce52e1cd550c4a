// One completion queue and the thread that fires its events. Operations that are ready together go
// to the service together, with no timer: when the queue has run dry, or enough have gathered.
#pragma once

#include <grpcpp/completion_queue.h>

#include <atomic>
#include <memory>
#include <thread>
#include <vector>

#include "doors/grpc/door_state.h"
#include "doors/grpc/event.h"
#include "doors/grpc/late_refusals.h"
#include "doors/grpc/transfer_guard.h"

namespace ecsm::server {

class NetworkThread {
 public:
  // With `polls`, it never sleeps.
  NetworkThread(DoorState& door, std::unique_ptr<grpc::ServerCompletionQueue> queue,
                TransferGuard::Options limits, bool polls);

  // For any thread.
  void Start(bool await_calls);
  // Has each lasting call look at the door's state.
  void AnnounceChange();
  // Returns once the server is shutting down and this thread has no call left.
  void AwaitLastCall();
  // Ends the thread. The server must have been shut down.
  void Stop();
  LateRefusals& late_refusals() { return late_refusals_; }

  // For its own calls, on its own thread.
  DoorState& door() const { return door_; }
  grpc::ServerCompletionQueue& queue() const { return *queue_; }
  TransferGuard& guard() { return guard_; }
  void Made() { ++calls_; }
  void Arrived(Rpc& rpc);
  void Destroyed();
  void Gather(Pending& operation) { gathered_.push_back(&operation); }
  // For a stream. Computing here would keep the requests behind this one from gathering.
  void GatherForWorkers(Pending& operation) { for_workers_.push_back(&operation); }
  void GiveWay(Event& turn) { giving_way_.push_back(&turn); }

 private:
  class Announcement;

  void Run();
  gpr_timespec NextDeadline() const;
  bool IsHoldingBack() const;
  bool IsDue() const;
  void HandOver();
  void ReplaceAwaitedCall();

  DoorState& door_;
  const std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  const bool polls_;
  TransferGuard guard_;
  LateRefusals late_refusals_;
  std::atomic<int> calls_{0};  // Those that wait for a caller included.
  bool owes_awaited_call_ = false;
  Clock::time_point next_check_;
  Clock::time_point next_second_;

  std::vector<Pending*> gathered_;
  std::vector<Pending*> for_workers_;
  std::vector<Event*> giving_way_;
  int events_while_holding_back_ = 0;
  // From a hand-over until the queue has run dry. A call that comes meanwhile has company.
  bool behind_ = false;
  const void* last_connection_ = nullptr;  // Only ever compared.
  bool same_connection_ = false;           // Of the last two calls.

  std::jthread thread_;
};

}  // namespace ecsm::server
