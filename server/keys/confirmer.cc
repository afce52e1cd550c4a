#include "keys/confirmer.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr absl::Duration kLookAgainAfter = absl::Milliseconds(10);
constexpr absl::Duration kUsualWait = absl::Seconds(3);
constexpr absl::Duration kLongestWait = absl::Seconds(5);  // For a lease that ends by then.

}  // namespace

Confirmer::Confirmer(KeyStore& keys, std::function<void(const std::string&)> forget)
    : keys_(keys), forget_(std::move(forget)), thread_([this] { Work(); }) {}

Confirmer::~Confirmer() {
  {
    const Lock lock(mu_);
    stopping_ = true;
    arrived_.Signal();
  }
  thread_.join();
}

void Confirmer::Await(Committed change, Done done) {
  if (!change.needs_confirming) return done(std::move(change));
  const int64_t revision = change.key->revision;
  const bool pending = change.key->has_pending();
  const Lock lock(mu_);
  arrivals_.push_back({std::move(change), std::move(done), absl::Now(), revision, pending});
  arrived_.Signal();
}

void Confirmer::Work() {
  std::list<Waiter> waiters;
  bool just_committed = false;
  while (true) {
    {
      const Lock lock(mu_);
      while (waiters.empty() && arrivals_.empty()) {
        if (stopping_) return;
        arrived_.Wait(&mu_);
      }
      if (arrivals_.empty() && !just_committed) arrived_.WaitWithTimeout(&mu_, kLookAgainAfter);
      waiters.splice(waiters.end(), arrivals_);
    }
    // After the commit of each of them.
    const absl::StatusOr<std::vector<Lease>> leases = keys_.leases().Others();
    just_committed = false;
    waiters.remove_if([&](Waiter& waiter) {
      const bool first_round = waiter.needs_second_round;
      if (Advance(waiter, leases)) return true;
      just_committed = just_committed || first_round != waiter.needs_second_round;
      return false;
    });
  }
}

bool Confirmer::Advance(Waiter& waiter, const absl::StatusOr<std::vector<Lease>>& leases) {
  const absl::Time now = absl::Now();
  const absl::Duration waited = now - waiter.since;
  if (!leases.ok()) {
    if (waited < kUsualWait) return false;
    GiveUp(waiter, absl::StrCat("it is not known whether every server has confirmed it (",
                                leases.status().message(), ")"));
    return true;
  }

  std::vector<std::string> behind;
  absl::Duration left;
  for (const Lease& lease : *leases) {
    if (lease.confirmed >= waiter.revision) continue;
    behind.push_back(lease.server);
    left = std::max(left, lease.left);
  }
  if (!behind.empty()) {
    if (waited < kUsualWait || waited + left < kLongestWait) return false;
    const absl::Time until = now + left + absl::Seconds(1);
    GiveUp(waiter,
           absl::StrCat("it is not confirmed by ", absl::StrJoin(behind, " or "),
                        ", which may answer from the older state until ",
                        absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", until, absl::UTCTimeZone())));
    return true;
  }

  if (waiter.needs_second_round) {
    const absl::Status started = StartSecondRound(waiter);
    if (started.ok()) return false;
    GiveUp(waiter, absl::StrCat("its last step has to wait (", started.message(), ")"));
  } else if (!waiter.change.wiping.ok()) {
    GiveUp(waiter, absl::StrCat("sealed copies of the key remain for now (",
                                waiter.change.wiping.message(), ")"));
  } else {
    waiter.done(std::move(waiter.change));
  }
  return true;
}

absl::Status Confirmer::StartSecondRound(Waiter& waiter) {
  const std::string name = waiter.change.key->name;
  absl::StatusOr<StoredKey> key = keys_.Confirm(name, waiter.revision);
  forget_(name);
  ECSM_RETURN_IF_ERROR(key.status());
  waiter.needs_second_round = false;
  waiter.revision = key->revision;
  // However long the first round took, the healthy servers get time for this one.
  waiter.since = std::max(waiter.since, absl::Now() - kUsualWait / 2);
  if (key->exists()) waiter.change.key = std::make_shared<const StoredKey>(*std::move(key));
  return absl::OkStatus();
}

void Confirmer::GiveUp(const Waiter& waiter, const std::string& cause) {
  ++unconfirmed_;
  waiter.done(absl::UnknownError(absl::StrCat(
      "the change is committed, but ", cause,
      waiter.needs_second_round
          ? "; meanwhile a new or enabled version only verifies, and its promotion waits"
          : "")));
}

}  // namespace ecsm::server
