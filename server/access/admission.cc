#include "access/admission.h"

#include "absl/strings/str_cat.h"
#include "support/refusal.h"
#include "support/samples.h"

namespace ecsm::server {
namespace {

// A full queue moves within milliseconds, but streams and a slow store do not.
constexpr std::chrono::milliseconds kRetryQueue{50};
constexpr std::chrono::milliseconds kRetrySlow{500};

// At the default limits the largest request fits between `open` and `shared`.
Pool::Bands QueueBands(int64_t limit) {
  const int64_t open = limit - limit / 8;
  return {open - limit / 32, open, limit - limit / 32, limit};
}

Pool::Bands ParkingBands(int64_t queue_limit) {
  const int64_t open = queue_limit / 2;
  const int64_t limit = open + queue_limit / 8;
  return {open, open, limit - queue_limit / 32, limit};
}

}  // namespace

absl::Status Room::Add(Amount more, Priority priority) {
  Admission& admission = *admission_;
  Account& account = *account_;
  const int weight = account.share.weight.load(std::memory_order_relaxed);
  const bool bulk = priority == Priority::kBulk;
  Room added(admission, account);  // Gives back what it has if a later limit refuses.

  Fit fit = admission.streams_.Take(account.streams, weight, more.streams, /*bulk=*/false);
  if (fit != Fit::kFits) return admission.RefuseRoom(account, Limit::kStreams, fit);
  added.amount_.streams = more.streams;
  fit = admission.operations_.Take(account.operations, weight, more.operations, bulk);
  if (fit != Fit::kFits) return admission.RefuseRoom(account, Limit::kOperations, fit);
  added.amount_.operations = more.operations;
  fit = admission.bytes_.Take(account.bytes, weight, more.bytes, bulk);
  if (fit != Fit::kFits) return admission.RefuseRoom(account, Limit::kBytes, fit);
  added.amount_.bytes = more.bytes;

  if (more.operations > 0) {
    // Last, so that work which is refused for another reason uses up none of the rate.
    if (account.rate.is_set()) {
      if (absl::Status paced = account.rate.Take(more.operations, Clock::now()); !paced.ok()) {
        admission.CountRefusal(&account, Limit::kRate);
        return paced;
      }
    }
    account.operations_admitted += more.operations;
  }
  added.amount_ = {};
  amount_.operations += more.operations;
  amount_.bytes += more.bytes;
  amount_.streams += more.streams;
  return absl::OkStatus();
}

void Room::Release(Amount part) {
  if (admission_ == nullptr) return;
  amount_.operations -= part.operations;
  amount_.bytes -= part.bytes;
  amount_.streams -= part.streams;
  admission_->operations_.Give(account_->operations, part.operations);
  admission_->bytes_.Give(account_->bytes, part.bytes);
  admission_->streams_.Give(account_->streams, part.streams);
}

absl::Status Room::Park() {
  const Lock lock(parking_mu_);
  if (parkings_ == 0) {
    Account& account = *account_;
    const int weight = account.share.weight;
    if (admission_->parked_operations_.Take(account.parked_operations, weight, amount_.operations,
                                            /*bulk=*/false) != Fit::kFits) {
      return admission_->RefuseToWaitForStore(account);
    }
    if (admission_->parked_bytes_.Take(account.parked_bytes, weight, amount_.bytes,
                                       /*bulk=*/false) != Fit::kFits) {
      admission_->parked_operations_.Give(account.parked_operations, amount_.operations);
      return admission_->RefuseToWaitForStore(account);
    }
  }
  ++parkings_;
  return absl::OkStatus();
}

void Room::Unpark() {
  const Lock lock(parking_mu_);
  if (--parkings_ > 0) return;
  admission_->parked_operations_.Give(account_->parked_operations, amount_.operations);
  admission_->parked_bytes_.Give(account_->parked_bytes, amount_.bytes);
}

Admission::Admission(Amount limit)
    : limit_(limit),
      operations_(QueueBands(limit.operations)),
      bytes_(QueueBands(limit.bytes)),
      streams_(QueueBands(limit.streams)),
      parked_operations_(ParkingBands(limit.operations)),
      parked_bytes_(ParkingBands(limit.bytes)) {}

absl::StatusOr<Room> Admission::Admit(Account& account, Amount amount, Priority priority) {
  Room room(*this, account);
  if (absl::Status taken = room.Add(amount, priority); !taken.ok()) return taken;
  return room;
}

void Admission::CountRefusal(Account* account, Limit reason) {
  ++refusals_[static_cast<size_t>(reason)];
  if (account != nullptr) ++account->refusals[static_cast<size_t>(reason)];
}

absl::Status Admission::RefuseRoom(Account& account, Limit reason, Fit fit) {
  CountRefusal(&account, reason);
  const char* what = reason == Limit::kStreams
                         ? "the server has too many open streams (--max_streams)"
                     : reason == Limit::kOperations ? "the queue is full (--max_queue_operations)"
                                                    : "the queue is full (--max_queue_bytes)";
  return WithRetryAfter(absl::ResourceExhaustedError(absl::StrCat(
                            what, fit == Fit::kOverShare ? " and this identity has its share" : "",
                            "; nothing was computed, so retry later")),
                        reason == Limit::kStreams ? kRetrySlow : kRetryQueue);
}

absl::Status Admission::RefuseToWaitForStore(Account& account) {
  CountRefusal(&account, Limit::kKeyStore);
  return WithRetryAfter(
      absl::ResourceExhaustedError(
          "too many calls are waiting for the key store; nothing was done, so retry later"),
      kRetrySlow);
}

std::vector<prometheus::MetricFamily> Admission::Collect() const {
  prometheus::MetricFamily refusals = CounterFamily(
      "ecsm_refusals_total", "Calls, stream messages and connections refused, by the limit met.");
  for (size_t i = 0; i < refusals_.size(); ++i) {
    AddSample(refusals, {{"reason", std::string(kLimitNames[i])}}, refusals_[i].load());
  }
  const Amount now = used();
  return {
      std::move(refusals),
      LoneGauge("ecsm_queue_operations", "Operations accepted and not yet answered.",
                now.operations),
      LoneGauge("ecsm_queue_bytes", "Memory charged to accepted calls.", now.bytes),
      LoneGauge("ecsm_queue_operations_limit", "--max_queue_operations.", limit_.operations),
      LoneGauge("ecsm_queue_bytes_limit", "--max_queue_bytes.", limit_.bytes),
      LoneGauge("ecsm_streams", "Open Stream calls.", now.streams),
  };
}

}  // namespace ecsm::server
