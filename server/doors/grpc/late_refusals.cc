#include "doors/grpc/late_refusals.h"

#include <algorithm>
#include <utility>

#include "doors/grpc/transfer_guard.h"

namespace ecsm::server {
namespace {

// In each period an identity has this many refusals at once. Each further one waits, for a period
// at most.
constexpr Nanos kRefusalPeriod = std::chrono::seconds(1);
constexpr int kPromptRefusals = 100;
constexpr Nanos kCompanyLasts = std::chrono::seconds(10);
constexpr size_t kMostHeld = 2048;

}  // namespace

void LateRefusals::Saw(const Account& account, Clock::time_point now) {
  const Account* before = std::exchange(last_account_, &account);
  if (before != nullptr && before != &account) last_company_.store(now, std::memory_order_relaxed);
}

bool LateRefusals::Hold(Rpc& rpc, const Account& account, const absl::Status& status) {
  const Clock::time_point now = Clock::now();
  const Clock::time_point company = last_company_.load(std::memory_order_relaxed);
  if (company == Clock::time_point() || now - company > kCompanyLasts) return false;
  const Lock lock(mu_);
  if (now >= period_end_) {
    refusals_.clear();
    period_end_ = now + kRefusalPeriod;
  }
  if (++refusals_[&account] <= kPromptRefusals || held_.size() >= kMostHeld) return false;
  // The caller still learns why before its deadline.
  const Nanos wait = std::min<Nanos>(kRefusalPeriod, (rpc.cancellation().deadline - now) / 2);
  if (wait < TransferGuard::kTick) return false;
  held_.push_back({&rpc, status, now + wait});
  return true;
}

// A few at each tick, so that their retries do not come back as one wave.
void LateRefusals::Release(Clock::time_point now) {
  std::vector<Held> due;
  {
    const Lock lock(mu_);
    const size_t paced = held_.size() * TransferGuard::kTick / kRefusalPeriod + 1;
    std::erase_if(held_, [&](const Held& held) {
      if (due.size() >= paced && held.due > now) return false;
      due.push_back(held);
      return true;
    });
  }
  for (const Held& held : due) held.rpc->Finish(held.status);
}

}  // namespace ecsm::server
