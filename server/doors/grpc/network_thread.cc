#include "doors/grpc/network_thread.h"

#include <grpcpp/alarm.h>
#include <pthread.h>

#include <utility>

namespace ecsm::server {
namespace {

// Calls that wait for a caller. gRPC holds further callers itself.
constexpr int kAwaitedCalls = 32;
// Enough to fill the lanes several times over. More would only make the first wait longer.
constexpr size_t kMostGathered = 32;
// A queue that other calls keep from running dry must not starve what is held back.
constexpr int kMostEventsWhileHoldingBack = 192;

}  // namespace

class NetworkThread::Announcement final : public Event {
 public:
  explicit Announcement(NetworkThread& thread) : thread_(thread) {
    alarm_.Set(&thread.queue(), gpr_inf_past(GPR_CLOCK_MONOTONIC), static_cast<Event*>(this));
  }

 private:
  void Fire(bool /*ok*/) override {
    for (Rpc& rpc : thread_.guard_.lasting_calls()) rpc.handler_->OnChange();
    delete this;
  }

  NetworkThread& thread_;
  grpc::Alarm alarm_;
};

NetworkThread::NetworkThread(DoorState& door, std::unique_ptr<grpc::ServerCompletionQueue> queue,
                             TransferGuard::Options limits, bool polls)
    : door_(door), queue_(std::move(queue)), polls_(polls), guard_(std::move(limits)) {}

void NetworkThread::Start(bool await_calls) {
  for (int i = 0; await_calls && i < kAwaitedCalls; ++i) Rpc::Await(*this);
  thread_ = std::jthread([this] { Run(); });
}

void NetworkThread::AnnounceChange() { new Announcement(*this); }

void NetworkThread::AwaitLastCall() {
  while (const int calls = calls_) calls_.wait(calls);
}

void NetworkThread::Stop() {
  queue_->Shutdown();
  thread_.join();
}

// Replacing an awaited call takes some microseconds, so a lone caller has its answer first.
void NetworkThread::Arrived(Rpc& rpc) {
  guard_.Add(rpc);
  const void* connection = rpc.connection().id;
  same_connection_ = std::exchange(last_connection_, connection) == connection;
  ReplaceAwaitedCall();
  owes_awaited_call_ = true;
}

void NetworkThread::ReplaceAwaitedCall() {
  if (std::exchange(owes_awaited_call_, false)) Rpc::Await(*this);
}

void NetworkThread::Destroyed() {
  if (calls_ > 1) ReplaceAwaitedCall();  // After the last, the queue may be shut down.
  if (--calls_ == 0) calls_.notify_all();
}

// gRPC looks at the sockets only when the queue is empty, and a busy stream would never let it be.
// So streams give way from time to time, and go on once it has run dry.
void NetworkThread::Run() {
  pthread_setname_np(pthread_self(), "ecsm-network");
  void* tag = nullptr;
  bool ok = false;
  bool was_empty = false;
  while (true) {
    const auto next = queue_->AsyncNext(&tag, &ok, NextDeadline());
    if (next == grpc::CompletionQueue::SHUTDOWN) return;
    const bool is_empty = next == grpc::CompletionQueue::TIMEOUT;
    // The first look after an event may only take up gRPC's note of it, and read no socket.
    if (!std::exchange(was_empty, is_empty) && is_empty) continue;
    if (!is_empty) {
      static_cast<Event*>(tag)->Fire(ok);
      if (IsHoldingBack()) ++events_while_holding_back_;
      if (IsDue()) HandOver();
    } else if (IsHoldingBack()) {
      HandOver();
    } else {
      behind_ = false;
      if (polls_) std::this_thread::yield();  // There may be fewer CPUs than threads that poll.
    }
    if (!guard_.has_work()) continue;
    if (const Clock::time_point now = Clock::now(); now >= next_check_) {
      guard_.Check(now);
      late_refusals_.Release(now);
      next_check_ = now + TransferGuard::kTick;
      if (now < next_second_) continue;
      for (Rpc& rpc : guard_.lasting_calls()) rpc.handler_->OnSecond();
      next_second_ = now + std::chrono::seconds(1);
    }
  }
}

gpr_timespec NetworkThread::NextDeadline() const {
  if (polls_ || behind_ || IsHoldingBack()) return gpr_inf_past(GPR_CLOCK_MONOTONIC);
  if (!guard_.has_work()) return gpr_inf_future(GPR_CLOCK_MONOTONIC);
  return gpr_time_from_nanos((next_check_ - Clock::now()).count(), GPR_TIMESPAN);
}

bool NetworkThread::IsHoldingBack() const {
  return !gathered_.empty() || !for_workers_.empty() || !giving_way_.empty();
}

bool NetworkThread::IsDue() const {
  const bool lone_call = gathered_.size() == 1 && guard_.brief_calls() == 1 && !behind_;
  return lone_call || gathered_.size() + for_workers_.size() >= kMostGathered ||
         events_while_holding_back_ >= kMostEventsWhileHoldingBack;
}

void NetworkThread::HandOver() {
  events_while_holding_back_ = 0;
  // Looking for company costs a system call, which one caller alone is spared.
  behind_ = gathered_.size() > (same_connection_ ? 1 : 0);
  if (!for_workers_.empty()) door_.service.Queue(for_workers_);
  if (!gathered_.empty()) door_.service.Run(gathered_);
  for_workers_.clear();
  gathered_.clear();
  for (Event* turn : std::exchange(giving_way_, {})) turn->Fire(true);
}

}  // namespace ecsm::server
