// Bounds what calls hold while they wait for their clients: a request that is partly sent, or an
// answer that is not taken. Admission cannot, since gRPC shows a message only once it is whole.
//
// gRPC's own ResourceQuota is not used: once full it turns every caller away, and tells nobody.
#pragma once

#include <boost/intrusive/list.hpp>
#include <chrono>
#include <cstddef>
#include <functional>
#include <vector>

#include "doors/grpc/rpc.h"

namespace ecsm::server {

// Holds the calls of one network thread, and is for that thread only.
class TransferGuard {
 public:
  struct Options {
    // The most calls that may be waiting for their clients, lasting ones aside.
    size_t max_waiting = 0;
    // How far the heap may grow while reads are unfinished.
    size_t max_growth_bytes = 0;
    // Besides what these two explain. The second may be slow, and is asked seldom.
    const Admission* admission = nullptr;
    std::function<size_t()> count_connections;
  };

  static constexpr Nanos kTick = std::chrono::milliseconds(25);
  static constexpr Nanos kUploadTime = std::chrono::seconds(30);

  explicit TransferGuard(Options options) : options_(std::move(options)) {}

  void Add(Rpc& rpc) { ListOf(rpc).push_back(rpc); }
  void Remove(Rpc& rpc) { ListOf(rpc).erase(List::s_iterator_to(rpc)); }
  void ReadBegan();
  void ReadEnded() { --reads_; }

  using List = boost::intrusive::list<Rpc>;
  size_t brief_calls() const { return brief_.size(); }
  List& lasting_calls() { return lasting_; }

  // While this is true, Check must be called every kTick.
  bool has_work() const { return reads_ > 0 || !brief_.empty(); }
  void Check(Clock::time_point now);

 private:
  List& ListOf(const Rpc& rpc) { return rpc.lasting_ ? lasting_ : brief_; }
  size_t ExcessBytes(Clock::time_point now);
  static void CutOffHeaviest(std::vector<Rpc*> suspects, size_t count, Limit limit,
                             const absl::Status& status);

  const Options options_;
  List brief_;  // The oldest first.
  List lasting_;
  size_t reads_ = 0;

  size_t heap_floor_ = 0;  // The least that the heap has held since reads were last all finished.
  size_t last_excess_ = 0;
  int fruitless_cuts_ = 0;  // Since the heap was last within its bound.
  size_t connections_ = 0;
  Clock::time_point connections_counted_;
};

}  // namespace ecsm::server
