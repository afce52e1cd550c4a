#include "keys/follower.h"

#include <algorithm>
#include <ctime>

#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr absl::Duration kIdlePause = absl::Milliseconds(125);
// One change is often followed by another, such as the second half of a rotation.
constexpr absl::Duration kBusyPause = absl::Milliseconds(10);
constexpr std::chrono::milliseconds kBusyFor{300};
constexpr std::chrono::nanoseconds kLongestRenewal = std::chrono::seconds(1);

}  // namespace

Follower::Moment Follower::Now() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

Follower::~Follower() {
  trusted_until_ = Moment();
  if (held_ && !unreachable_) keys_.leases().Release().IgnoreError();  // Or else it runs out.
}

absl::Status Follower::Follow() {
  const Moment start = Now();
  const bool renewing = start >= renew_at_;
  // Before the poll, which then tells whether they are from a store that had gone back.
  absl::StatusOr<std::vector<Lease>> others = absl::CancelledError();
  if (renewing && !unreachable_) others = keys_.leases().Others();

  absl::Status status = Poll(start);
  unreachable_ = absl::IsUnavailable(status);
  {
    const Lock lock(mu_);
    last_poll_ = status;
    if (status.ok()) last_heard_ = start;
  }
  pause_ = kIdlePause;
  if (!status.ok()) {
    if (!trusted()) cache_.ForgetAll();
    return status;
  }
  if (others.ok()) {
    has_company_ = !others->empty();
    keys_.store().RememberLeases(*std::move(others)).IgnoreError();  // The older list stays.
  }

  // Only a lease that was written before the poll counts.
  trusted_until_ = std::min(start + grace_, held_until_);
  const bool had_lease = start < held_until_;
  if (renewing || held_ != seen_) HoldLease();
  if ((has_company_ && start < busy_until_) || (!had_lease && start < held_until_)) {
    pause_ = kBusyPause;
  }
  return status;
}

absl::Status Follower::Poll(Moment start) {
  std::map<std::string, std::string> ahead;
  {
    const Lock lock(mu_);
    ahead = ahead_;
  }
  ECSM_ASSIGN_OR_RETURN(Store::News news, keys_.store().Poll(seen_));
  {
    const Lock lock(mu_);
    for (const auto& [name, seal] : ahead) ahead_.erase(name);
    store_master_key_id_ = std::move(news.header.master_key_id);
  }
  if (news.changed) {
    for (const StoreReader::Written& row : *news.changed) {
      cache_.Forget(row.name, row.seal);
      ahead.erase(row.name);
    }
    for (const auto& [name, seal] : ahead) cache_.Forget(name);
  } else {
    cache_.ForgetAll();
  }
  if (seen_ != news.header.commit) busy_until_ = start + kBusyFor;
  seen_ = news.header.commit;

  const Lock lock(mu_);
  confirmed_ = news.header.commit.revision;
  if (!news.changed) return absl::OkStatus();
  // These were cached during this poll, which has seen their commits after all.
  for (const StoreReader::Written& row : *news.changed) {
    const auto found = ahead_.find(row.name);
    if (found != ahead_.end() && found->second == row.seal) ahead_.erase(found);
  }
  return absl::OkStatus();
}

void Follower::HoldLease() {
  std::vector<std::string> master_key_ids;
  {
    const Lock lock(mu_);
    master_key_ids = master_key_ids_;
  }
  // It outlasts the grace however late in its turn the store is lost.
  const std::chrono::nanoseconds turn = std::min(grace_ / 4, kLongestRenewal);
  const Moment start = Now();
  if (!keys_.leases().Hold(seen_.value(), absl::FromChrono(grace_ + turn), master_key_ids).ok()) {
    return;  // Once the last one has run out, every request reads the store.
  }
  held_ = seen_;
  held_until_ = start + grace_ + turn;
  if (start >= renew_at_) renew_at_ = start + turn;
}

absl::Status Follower::Health() const {
  const Lock lock(mu_);
  const bool may_pass = last_poll_.ok() || absl::IsUnavailable(last_poll_);
  if (!may_pass) return last_poll_;
  if (last_poll_.ok() || Now() < last_heard_ + grace_) return absl::OkStatus();
  return absl::UnavailableError("the key store has been unreachable for --key_cache_grace");
}

std::string Follower::store_master_key_id() const {
  const Lock lock(mu_);
  return store_master_key_id_;
}

void Follower::Cached(const StoredKey& key) {
  const Lock lock(mu_);
  if (key.revision <= confirmed_) return;
  std::string& seal = ahead_.try_emplace(key.name, key.seal).first->second;
  if (seal != key.seal) seal.clear();
}

void Follower::SetMasterKeyIds(std::vector<std::string> ids) {
  const Lock lock(mu_);
  master_key_ids_ = std::move(ids);
}

}  // namespace ecsm::server
