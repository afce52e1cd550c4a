// The bound on accepted work. What does not fit is refused at once.
#pragma once

#include <cstdint>
#include <mutex>
#include <utility>
#include <variant>

#include "absl/base/thread_annotations.h"
#include "scheduler/job.h"

namespace ecsm::server {

enum class Refusal : uint8_t { kOperations, kBytes, kStreams, kKeyStore };

class Admission {
 public:
  struct Amount {
    int64_t operations = 0;
    int64_t bytes = 0;
  };

  // Room in the queue, which it gives back when dropped.
  class Ticket {
   public:
    Ticket() = default;
    Ticket(Ticket&& other) noexcept { *this = std::move(other); }
    Ticket& operator=(Ticket&& other) noexcept {
      std::swap(admission_, other.admission_);
      std::swap(amount_, other.amount_);
      return *this;
    }
    ~Ticket() { Release(amount_); }

    // For when the answer is ready. It takes memory until it has been sent, but no more time.
    void ReleaseOperations() { Release({.operations = amount_.operations}); }

    // Each part of a call parks the ticket while it waits for the key store, from any thread. False
    // if parked tickets would hold over half of the queue; the first always fits. A parked ticket
    // is not moved or released.
    [[nodiscard]] bool Park();
    void Unpark();

   private:
    friend class Admission;
    void Release(Amount part);

    Admission* admission_ = nullptr;
    Amount amount_;
    int parkings_ = 0;  // Guarded by admission_->mu_.
  };

  explicit Admission(Amount limit) : limit_(limit) {}

  // Bulk work may fill seven eighths of the queue; the rest is kept for interactive calls. An empty
  // queue takes anything, so no valid request is refused for ever.
  std::variant<Ticket, Refusal> Admit(Amount amount, Priority priority);

  Amount limit() const { return limit_; }
  Amount used() const;

 private:
  const Amount limit_;
  mutable std::mutex mu_;
  Amount used_ ABSL_GUARDED_BY(mu_);
  Amount parked_ ABSL_GUARDED_BY(mu_);  // Part of used_.
};

}  // namespace ecsm::server
