// The face of the server to its doors. Every rule that makes an operation safe is behind it, so a
// door only translates:
//
//   Authenticate, on the headers alone -> Admit, before parsing -> Run -> Pending::Finished
#pragma once

#include <optional>
#include <span>

#include "absl/status/statusor.h"
#include "access/admission.h"
#include "access/authenticator.h"
#include "keys/keyring.h"
#include "metrics/metrics.h"
#include "scheduler/key_tables.h"
#include "scheduler/scheduler.h"
#include "service/call.h"
#include "service/capabilities.h"
#include "service/key_admin.h"
#include "service/pending.h"

namespace ecsm::server {

inline constexpr size_t kMaxMessageBytes = 1 << 20;
inline constexpr size_t kMaxRequestBytes = 4 << 20;

// Safe to share between threads, and no method blocks.
class Service {
 public:
  // They outlive every call.
  struct Parts {
    const Capabilities& capabilities;
    const Authenticator& authenticator;
    Admission& admission;
    Keyring& keyring;
    KeyAdmin& key_admin;
    KeyTables& tables;
    Scheduler& scheduler;
    Metrics& metrics;
    KeyUses& uses;
  };

  explicit Service(Parts parts) : parts_(parts) {}

  // UNAUTHENTICATED, which is audited.
  absl::StatusOr<Caller> Authenticate(const Credential& credential) const;
  // Whether a door needs to find out Credential::from_owner.
  bool AsksForOwner() const { return parts_.authenticator.asks_for_owner(); }
  // For a caller that is kept, as on a stream: holds it to the policy and the authorities of `now`.
  absl::Status Reauthenticate(Caller& caller, Clock::time_point now) const;

  // Gives the call room in the queue, or RESOURCE_EXHAUSTED. `amount.bytes` is what the door holds
  // for it; room for the answers is added here. Any room that the call had is given back first.
  absl::Status Admit(Call& call, Amount amount) const;

  // Both take operations of any admitted calls. Each gets its Finished, perhaps before they return.
  // Run is for those that a door's thread found ready together, and may compute quick ones on that
  // thread. Queue never computes, and is for a stream, whose thread has more requests to read.
  void Run(std::span<Pending* const> operations) const;
  void Queue(std::span<Pending* const> operations) const;
  // For work too slow for a door's thread. It runs on a worker, in the caller's share of the time.
  void Queue(const Call& call, Task& task) const;

  // Counts operations that were refused before they reached Run, such as by Admit.
  void CountRefused(std::optional<Operation> operation, Clock::time_point arrival,
                    const absl::Status& refusal, size_t count = 1) const;

  KeyAdmin& keys() const { return parts_.key_admin; }
  const Capabilities& capabilities() const { return parts_.capabilities; }
  int workers() const { return parts_.scheduler.workers(); }
  const Parts& parts() const { return parts_; }

 private:
  const Parts parts_;
};

}  // namespace ecsm::server
