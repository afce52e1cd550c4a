#include "doors/grpc/transfer_guard.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "support/allocator.h"

namespace ecsm::server {
namespace {

// What an accepted operation may take while it is computed, and an open connection for its buffers.
constexpr size_t kHeapBytesPerOperation = 2 << 10;
constexpr size_t kHeapBytesPerConnection = 16 << 10;
// So few cannot hold what uploads are allowed, and the lightest callers are among them.
constexpr size_t kAlwaysSpared = 16;

}  // namespace

void TransferGuard::ReadBegan() {
  if (reads_++ == 0) heap_floor_ = LargeBlockBytes();
}

void TransferGuard::Check(Clock::time_point now) {
  std::vector<Rpc*> waiting;
  for (Rpc& rpc : brief_) {
    if (rpc.cancellation_.cancelled || !(rpc.reading_ || rpc.finishing_)) continue;
    if (rpc.reading_ && now - rpc.upload_start_ > kUploadTime) {
      rpc.CutOff(Limit::kUploads,
                 absl::DeadlineExceededError("the request did not arrive within 30 seconds"));
    } else {
      waiting.push_back(&rpc);
    }
  }
  if (waiting.size() > options_.max_waiting) {
    CutOffHeaviest(waiting, waiting.size() - options_.max_waiting, Limit::kCalls,
                   absl::ResourceExhaustedError("too many of your calls have an unfinished request "
                                                "or an answer that you have not read"));
  }

  const size_t excess = ExcessBytes(now);
  if (excess == 0) fruitless_cuts_ = 0;
  const size_t before = std::exchange(last_excess_, excess);
  if (excess == 0) return;
  if (before != 0 && excess > before / 2) fruitless_cuts_ = std::min(fruitless_cuts_ + 1, 16);
  // How much each read holds is not known. An idle stream looks like one that is receiving, so
  // streams are suspected only if the other calls are too few to explain the growth.
  const auto is_innocent = [](const Rpc* rpc) {
    return !rpc->reading_ || rpc->cancellation_.cancelled;
  };
  std::erase_if(waiting, is_innocent);
  if (waiting.size() * kMaxRequestBytes < options_.max_growth_bytes / 2) {
    for (Rpc& rpc : lasting_) {
      if (!is_innocent(&rpc)) waiting.push_back(&rpc);
    }
  }
  // A few large uploads can hide behind many small ones, which come back as fast as they are cut
  // off. So after each cut that did not help, only a quarter as many are spared.
  const size_t least = std::max(excess / kMaxRequestBytes + 1, waiting.size() / 16);
  const size_t rest = waiting.size() - std::min(least, waiting.size());
  const size_t spared = std::max(rest >> 2 * fruitless_cuts_, std::min(rest, kAlwaysSpared));
  const size_t count = waiting.size() - spared;
  CutOffHeaviest(std::move(waiting), count, Limit::kMemory,
                 absl::ResourceExhaustedError(
                     "unfinished requests hold too much of the server's memory, and you have the "
                     "most of them; send fewer large ones at a time"));
}

size_t TransferGuard::ExcessBytes(Clock::time_point now) {
  const size_t heap = LargeBlockBytes();
  heap_floor_ = std::min(heap_floor_, heap);
  const size_t allowed = heap_floor_ + options_.max_growth_bytes;
  if (reads_ == 0 || heap <= allowed) return 0;
  if (now - connections_counted_ > std::chrono::seconds(1)) {
    connections_ = options_.count_connections();
    connections_counted_ = now;
  }
  const Amount accepted = options_.admission->used();
  const size_t explained = accepted.bytes + kHeapBytesPerOperation * accepted.operations +
                           kHeapBytesPerConnection * connections_;
  return heap - std::min(heap, allowed + explained);
}

// A call is as heavy as the number of its identity's calls that are as new as it, or newer. So the
// identity with the most loses its oldest, until it has no more than the next. Within an identity,
// connections are levelled in the same way.
void TransferGuard::CutOffHeaviest(std::vector<Rpc*> suspects, size_t count, Limit limit,
                                   const absl::Status& status) {
  // Orders the suspects lightest first, each group's staying in the order that they had.
  const auto level = [&suspects](auto group_of) {
    absl::flat_hash_map<const void*, size_t> seen;
    std::vector<std::pair<size_t, Rpc*>> weighed;
    weighed.reserve(suspects.size());
    for (Rpc* rpc : suspects) weighed.emplace_back(++seen[group_of(*rpc)], rpc);
    std::ranges::stable_sort(weighed, {}, &std::pair<size_t, Rpc*>::first);
    std::ranges::transform(weighed, suspects.begin(), &std::pair<size_t, Rpc*>::second);
  };
  std::ranges::sort(suspects, std::greater(), &Rpc::arrival_);
  level([](const Rpc& rpc) { return rpc.connection_.id; });
  level([](const Rpc& rpc) { return rpc.account(); });
  for (Rpc* rpc : std::span(suspects).last(std::min(count, suspects.size()))) {
    rpc->CutOff(limit, status);
  }
}

}  // namespace ecsm::server
