// Threads that do nothing but help, for callers that have no workers of their own to lend.
#pragma once

#include <chrono>
#include <memory>
#include <span>
#include <vector>

#include "ecsm/team.h"

namespace ecsm {

class HelperPool {
 public:
  // After each share a thread stays awake for `spin`, then sleeps until the next offer.
  HelperPool(int threads, std::chrono::microseconds spin);
  HelperPool(const HelperPool&) = delete;
  HelperPool& operator=(const HelperPool&) = delete;
  ~HelperPool();

  // Lend each to one team at a time.
  std::span<Helper* const> helpers() const { return helpers_; }

 private:
  class Thread;
  std::vector<std::unique_ptr<Thread>> threads_;
  std::vector<Helper*> helpers_;
};

}  // namespace ecsm
