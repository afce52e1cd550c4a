// The two kinds of work that the scheduler takes: operations of the core, and anything else.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "ecsm/curve.h"
#include "ecsm/operations.h"
#include "ecsm/strategy.h"
#include "scheduler/cost_class.h"
#include "scheduler/share.h"

namespace ecsm::server {

using Clock = std::chrono::steady_clock;
using Nanos = std::chrono::nanoseconds;

// The numbers are those of the gRPC API.
enum class Mode : uint8_t { kAuto = 1, kLatency, kThroughput };

inline std::string_view Name(Mode mode) {
  return mode == Mode::kAuto ? "auto" : mode == Mode::kLatency ? "latency" : "throughput";
}

// A share's interactive work goes first, but cannot starve its bulk work.
enum class Priority : uint8_t { kInteractive, kBulk };

// A caller's wishes, already checked against the engine's methods.
struct Schedule {
  Mode mode = Mode::kAuto;  // Never kAuto beside a strategy.
  std::optional<Strategy> strategy;
  int threads = 1;  // Of `strategy`.
};

// What really happened.
struct Execution {
  Mode mode = Mode::kLatency;
  Strategy strategy = Strategy::kSequential;
  int threads = 1;
  int batch_size = 1;
  Clock::time_point start;
  Clock::time_point end;
};

enum class DropReason : uint8_t { kExpired, kCancelled };

// How long a caller still wants answers. All the work of one call shares one.
struct Cancellation {
  Clock::time_point deadline = Clock::time_point::max();
  std::atomic<bool> cancelled{false};

  std::optional<DropReason> ReasonToDrop(Clock::time_point now) const {
    if (deadline <= now) return DropReason::kExpired;
    if (cancelled.load(std::memory_order_relaxed)) return DropReason::kCancelled;
    return std::nullopt;
  }
};

// The owner keeps it alive until the scheduler has called its one completion method.
class Work {
 public:
  Work() = default;
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  virtual ~Work() = default;

  Share* share = nullptr;  // Whose time it takes. Null is the server's own.

 private:
  friend class WorkList;
  Work* next_ = nullptr;  // In its bundle. The rest is kept by the first of a bundle.
  Work* next_bundle_ = nullptr;
  size_t bundle_bytes_ = 0;
  int bundle_size_ = 0;
};

// Anything too slow for a thread that serves the network, such as decoding a key. Must not block.
class Task : public Work {
 public:
  virtual void Run() = 0;
};

// One operation of the core. Both callbacks must not block, and may submit work.
class Job : public Work {
 public:
  // The outputs of `op` are ready.
  virtual void Done(const Execution& execution) = 0;
  // Nothing was computed.
  virtual void Dropped(DropReason reason) = 0;

  Operation operation() const { return static_cast<Operation>(op.index()); }
  CostClass cost_class() const { return CostClass::Of(curve, op); }

  AnyOp op;
  Curve curve = Curve::kP256;
  Schedule schedule;
  Priority priority = Priority::kInteractive;
  size_t bytes_to_hash = 0;
  const Cancellation* cancellation = nullptr;  // Required.
};

// Calls Dropped on the jobs that have expired or were cancelled. Returns the others, in order.
std::span<Job* const> DropUnwanted(std::span<Job*> jobs);

}  // namespace ecsm::server
