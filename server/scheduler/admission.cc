// Counts accepted operations and bytes against their limits.
#include "scheduler/admission.h"

namespace ecsm::server {
namespace {

bool Overflows(int64_t used, int64_t more, int64_t limit) {
  return used > 0 && used + more > limit;
}

}  // namespace

void Admission::Ticket::Release(Amount part) {
  if (admission_ == nullptr) return;
  amount_.operations -= part.operations;
  amount_.bytes -= part.bytes;
  const std::lock_guard lock(admission_->mu_);
  admission_->used_.operations -= part.operations;
  admission_->used_.bytes -= part.bytes;
}

bool Admission::Ticket::Park() {
  const std::lock_guard lock(admission_->mu_);
  if (parkings_ == 0) {
    Amount& parked = admission_->parked_;
    const Amount limit = admission_->limit_;
    if (Overflows(parked.operations, amount_.operations, limit.operations / 2) ||
        Overflows(parked.bytes, amount_.bytes, limit.bytes / 2)) {
      return false;
    }
    parked.operations += amount_.operations;
    parked.bytes += amount_.bytes;
  }
  ++parkings_;
  return true;
}

void Admission::Ticket::Unpark() {
  const std::lock_guard lock(admission_->mu_);
  if (--parkings_ > 0) return;
  admission_->parked_.operations -= amount_.operations;
  admission_->parked_.bytes -= amount_.bytes;
}

std::variant<Admission::Ticket, Refusal> Admission::Admit(Amount amount, Priority priority) {
  const auto overflows = [priority](int64_t used, int64_t more, int64_t limit) {
    return Overflows(used, more, priority == Priority::kBulk ? limit - limit / 8 : limit);
  };
  {
    const std::lock_guard lock(mu_);
    if (overflows(used_.operations, amount.operations, limit_.operations)) {
      return Refusal::kOperations;
    }
    if (overflows(used_.bytes, amount.bytes, limit_.bytes)) return Refusal::kBytes;
    used_.operations += amount.operations;
    used_.bytes += amount.bytes;
  }
  Ticket ticket;
  ticket.admission_ = this;
  ticket.amount_ = amount;
  return ticket;
}

Admission::Amount Admission::used() const {
  const std::lock_guard lock(mu_);
  return used_;
}

}  // namespace ecsm::server
