// The bound on accepted work, shared fairly among identities. What does not fit is refused at once.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "access/account.h"
#include "access/limit.h"
#include "access/pool.h"
#include "prometheus/collectable.h"
#include "prometheus/metric_family.h"
#include "scheduler/job.h"
#include "support/lock.h"

namespace ecsm::server {

struct Amount {
  int64_t operations = 0;
  int64_t bytes = 0;
  int64_t streams = 0;
};

class Admission;

// Room in the server, which it gives back when dropped. Keep it until the answer has been sent.
// Only Park and Unpark are for several threads at once, and a parked room is not otherwise used.
class Room {
 public:
  Room() = default;
  Room(Room&& other) noexcept { *this = std::move(other); }
  Room& operator=(Room&& other) noexcept {
    std::swap(admission_, other.admission_);
    std::swap(account_, other.account_);
    std::swap(amount_, other.amount_);
    return *this;
  }
  ~Room() { Release(amount_); }

  // Takes more, on the terms of Admit. After a refusal it holds what it held.
  absl::Status Add(Amount more, Priority priority);

  // For when the answer is ready. It takes memory until it has been sent, but no more time.
  void ReleaseOperations() { Release({.operations = amount_.operations}); }

  // Each part of a call parks the room while it waits for the key store. Parked rooms share half of
  // the queue, and newcomers an eighth more; past that it is a refusal, which is counted.
  absl::Status Park();
  void Unpark();

 private:
  friend class Admission;
  Room(Admission& admission, Account& account) : admission_(&admission), account_(&account) {}
  void Release(Amount part);

  Admission* admission_ = nullptr;
  Account* account_ = nullptr;
  Amount amount_;
  absl::Mutex parking_mu_;
  int parkings_ ABSL_GUARDED_BY(parking_mu_) = 0;
};

// Safe to share between threads, and takes no lock.
class Admission final : public prometheus::Collectable {
 public:
  explicit Admission(Amount limit);

  // One identity may fill seven eighths of each limit, and a little less with bulk work, so that
  // its interactive calls still fit. pool.h says who gets the rest. Operations count against the
  // rate limit. A refusal is RESOURCE_EXHAUSTED, names the limit, says when to retry, and is
  // counted.
  absl::StatusOr<Room> Admit(Account& account, Amount amount, Priority priority);

  // For limits that are kept elsewhere. `account` is null if the caller is not known.
  void CountRefusal(Account* account, Limit reason);
  // Counts and words the refusal of work that found no room to wait for the key store.
  absl::Status RefuseToWaitForStore(Account& account);

  Amount limit() const { return limit_; }
  Amount used() const { return {operations_.used(), bytes_.used(), streams_.used()}; }

  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  friend class Room;
  absl::Status RefuseRoom(Account& account, Limit reason, Fit fit);

  const Amount limit_;
  Pool operations_;
  Pool bytes_;
  Pool streams_;
  Pool parked_operations_;  // Part of operations_.
  Pool parked_bytes_;       // Part of bytes_.
  std::array<std::atomic<uint64_t>, kLimitNames.size()> refusals_{};
};

}  // namespace ecsm::server
