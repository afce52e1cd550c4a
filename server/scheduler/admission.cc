// Counts accepted operations and bytes against their limits.
#include "scheduler/admission.h"

namespace ecsm::server {

void Admission::Ticket::Release(Amount part) {
  if (admission_ == nullptr) return;
  amount_.operations -= part.operations;
  amount_.bytes -= part.bytes;
  const std::lock_guard lock(admission_->mu_);
  admission_->used_.operations -= part.operations;
  admission_->used_.bytes -= part.bytes;
}

std::variant<Admission::Ticket, Refusal> Admission::Admit(Amount amount, Priority priority) {
  const auto overflows = [priority](int64_t used, int64_t more, int64_t limit) {
    return used > 0 && used + more > (priority == Priority::kBulk ? limit - limit / 8 : limit);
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
