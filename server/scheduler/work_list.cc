// Ties, moves and splits bundles.
#include "scheduler/work_list.h"

#include <algorithm>

namespace ecsm::server {
namespace {

// A full slice reads four bundles, and splitting one reads fewer than sixteen jobs.
constexpr size_t kBundleSize = 16;

}  // namespace

WorkList::WorkList(std::span<Job* const> jobs) {
  while (!jobs.empty()) {
    const size_t size = std::min(jobs.size(), kBundleSize);
    size_t bytes = 0;
    for (size_t i = 0; i < size; ++i) {
      jobs[i]->next_ = i + 1 < size ? jobs[i + 1] : nullptr;
      bytes += jobs[i]->bytes_to_hash;
    }
    AppendBundle(*jobs.front(), static_cast<int>(size), bytes);
    jobs = jobs.subspan(size);
  }
}

void WorkList::AppendBundle(Work& first, int size, size_t bytes) {
  first.bundle_size_ = size;
  first.bundle_bytes_ = bytes;
  WorkList bundle;
  bundle.first_ = bundle.last_bundle_ = &first;
  bundle.size_ = size;
  bundle.bytes_ = bytes;
  Append(bundle);
}

void WorkList::Append(const WorkList& more) {
  (size_ == 0 ? first_ : last_bundle_->next_bundle_) = more.first_;
  last_bundle_ = more.last_bundle_;
  size_ += more.size_;
  bytes_ += more.bytes_;
}

WorkList WorkList::TakeFront(int most, size_t most_bytes) {
  WorkList taken;
  taken.first_ = first_;
  while (size_ > 0 && taken.size_ < most) {
    const int room = most - taken.size_;
    const size_t room_for_bytes = most_bytes - taken.bytes_;
    const bool fits = first_->bundle_size_ <= room && first_->bundle_bytes_ <= room_for_bytes;
    if (!fits && !SplitFirstBundle(room, room_for_bytes)) break;
    taken.last_bundle_ = first_;
    taken.size_ += first_->bundle_size_;
    taken.bytes_ += first_->bundle_bytes_;
    size_ -= first_->bundle_size_;
    bytes_ -= first_->bundle_bytes_;
    first_ = first_->next_bundle_;
  }
  return taken;
}

// Cuts the first bundle, which is over a limit, where it reaches it. False if that leaves nothing.
bool WorkList::SplitFirstBundle(int most, size_t most_bytes) {
  int size = 0;
  size_t bytes = 0;
  auto* rest = static_cast<Job*>(first_);  // A task is a bundle of its own, and always fits.
  for (; size < most && bytes + rest->bytes_to_hash <= most_bytes; ++size) {
    bytes += rest->bytes_to_hash;
    rest = static_cast<Job*>(rest->next_);
  }
  if (size == 0) return false;
  rest->bundle_size_ = first_->bundle_size_ - size;
  rest->bundle_bytes_ = first_->bundle_bytes_ - bytes;
  rest->next_bundle_ = first_->next_bundle_;
  first_->bundle_size_ = size;
  first_->bundle_bytes_ = bytes;
  first_->next_bundle_ = rest;
  if (last_bundle_ == first_) last_bundle_ = rest;
  return true;
}

}  // namespace ecsm::server
