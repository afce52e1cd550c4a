// A first-in, first-out list of work that allocates nothing.
//
// Reading a job that another core wrote costs a cache-line transfer, which is too dear to pay for
// each job under the scheduler's lock. So neighbours are tied into bundles beforehand, and a whole
// bundle moves at the price of reading its first member.
#pragma once

#include <cstddef>
#include <span>

#include "scheduler/job.h"

namespace ecsm::server {

class WorkList {
 public:
  WorkList() = default;
  explicit WorkList(Task& task) { AppendBundle(task, 1, 0); }
  explicit WorkList(std::span<Job* const> jobs);

  int size() const { return size_; }
  size_t bytes() const { return bytes_; }  // That its jobs hash.
  Work& front() const { return *first_; }

  // `more` is not to be used again.
  void Append(const WorkList& more);
  // Removes the longest run from the front that keeps within both limits.
  WorkList TakeFront(int most, size_t most_bytes);

  // `visit` must leave the work alive.
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    Work* bundle = first_;
    for (int left = size_; left > 0; left -= bundle->bundle_size_, bundle = bundle->next_bundle_) {
      Work* work = bundle;
      for (int i = 0; i < bundle->bundle_size_; ++i, work = work->next_) visit(*work);
    }
  }

 private:
  void AppendBundle(Work& first, int size, size_t bytes);
  bool SplitFirstBundle(int most, size_t most_bytes);

  Work* first_ = nullptr;
  Work* last_bundle_ = nullptr;
  int size_ = 0;
  size_t bytes_ = 0;
};

}  // namespace ecsm::server
